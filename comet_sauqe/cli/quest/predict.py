"""Print a model's predictions: a line for each sentence or document, on the labels' own scale.

A word model prints each sentence's tags.

Example: sauqe quest predict -s src.txt -t mt.txt --model quest-zh-en
"""

import json
from argparse import ArgumentParser, Namespace

from comet_sauqe.cli.arguments import add_gpus_argument
from comet_sauqe.cli.quest.inputs import add_text_arguments, check_languages, read_texts
from comet_sauqe.errors import SauqeError


def add_arguments(parser: ArgumentParser) -> None:
    """Add the flags of `sauqe quest predict` to `parser`."""
    add_text_arguments(parser)
    parser.add_argument("--model", required=True, help="a name or a directory")
    parser.add_argument(
        "--format",
        choices=["text", "jsonl"],
        default="text",
        help="jsonl adds a document's id, or the tokens and their error probabilities",
    )
    add_gpus_argument(parser)


def run(args: Namespace) -> None:
    """Run `sauqe quest predict` with the parsed `args`."""
    from comet_sauqe.quest.estimator import TaggedSentence
    from comet_sauqe.quest.texts import DOCUMENTS

    texts = read_texts(args)

    from comet_sauqe.inference.devices import select_devices
    from comet_sauqe.inference.quest import QuestPipeline
    from comet_sauqe.models.quest import QuestModel
    from comet_sauqe.models.registry import load_model

    model = load_model(args.model).to(select_devices(args.gpus)[0])
    if not isinstance(model, QuestModel):
        raise SauqeError(f"{args.model} is not a QuEst++ model; use `sauqe score`")
    check_languages(texts, model.estimator.extractor.resources)
    predictions = QuestPipeline(model).predict(texts)
    ids = (
        list(dict.fromkeys(texts.extras[DOCUMENTS])) if model.estimator.level == "document" else []
    )
    for row, prediction in enumerate(predictions):
        if isinstance(prediction, TaggedSentence):
            text, record = " ".join(prediction.tags), prediction._asdict()
        else:
            text = prediction if isinstance(prediction, str) else f"{prediction:.6f}"
            record = ({"document": ids[row]} if ids else {}) | {"prediction": prediction}
        print(text if args.format == "text" else json.dumps(record, ensure_ascii=False))
