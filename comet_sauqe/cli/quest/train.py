"""Train a model for sentences, words or documents, and print each feature's importance.

Examples: sauqe quest train --data data/ccmt/zh-en --resources resources --name quest-zh-en
          sauqe quest train --data data/ccmt/zh-en --resources resources --level word \\
              --skip-missing -o runs/words
"""

import logging
import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

from comet_sauqe.cli.arguments import add_gpus_argument
from comet_sauqe.cli.quest.inputs import (
    add_feature_arguments,
    add_text_arguments,
    build_extractor,
    read_texts,
)
from comet_sauqe.cli.quest.labels import add_label_arguments, read_row_labels, read_word_labels
from comet_sauqe.data.labels import LabelScale
from comet_sauqe.errors import SauqeError
from comet_sauqe.io.atomic import check_new_directory, remove_stale_temporaries
from comet_sauqe.storage.names import find_model, resolve_save_directory

logger = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    """Add the flags of `sauqe quest train` to `parser`."""
    add_text_arguments(parser)
    add_label_arguments(parser)
    add_feature_arguments(parser)
    parser.add_argument(
        "--lower", metavar="MODEL", help="a model whose predictions become features"
    )
    parser.add_argument(
        "--learner",
        help="for numbers: svr, lasso, lasso-lars, lasso-lars-cv, gaussian-process; for classes: "
        "svc, linear-svc; for words: lbfgs, l2sgd, arow, pa, ap. Each first one is the default.",
    )
    parser.add_argument(
        "--select", choices=["randomised-lasso", "extra-trees"], help="the feature selection method"
    )
    parser.add_argument("--no-search", action="store_true", help="use the default hyperparameters")
    parser.add_argument(
        "--measure",
        choices=["mcc", "f1"],
        default="mcc",
        help="the metric that word tags are tuned for",
    )
    output = parser.add_mutually_exclusive_group(required=True)
    output.add_argument("-o", "--output", type=Path, help="a new directory for the model")
    output.add_argument("--name", help="or a name for it")
    parser.add_argument("--replace", action="store_true", help="overwrite an existing model")
    add_gpus_argument(parser)


def run(args: Namespace) -> None:
    """Run `sauqe quest train` with the parsed `args`."""
    directory = args.output or resolve_save_directory(args.name, args.replace)
    if args.output and not (args.replace and find_model(directory) == directory):
        check_new_directory(directory)

    from comet_sauqe.data.qe_data import read_corpus
    from comet_sauqe.quest.fitting import LearnerConfig

    corpus = read_corpus(args.data, "train", args.encoding) if args.data else None
    texts = read_texts(args, [(row.src, row.mt) for row in corpus.rows] if corpus else None)
    if not len(texts):
        raise SauqeError("there are no rows to train on")
    extractor = build_extractor(args, texts, lower=bool(args.lower))
    config = LearnerConfig(
        _select_learner(args, extractor.level), args.select, not args.no_search, args.measure
    )
    labels, scale = (
        (read_word_labels(args, corpus, texts, extractor), LabelScale())
        if extractor.level == "word"
        else read_row_labels(args, corpus, texts, extractor.level)
    )

    from comet_sauqe.inference.devices import select_devices
    from comet_sauqe.models.registry import load_model
    from comet_sauqe.training.quest import train_quest

    lower = load_model(args.lower).to(select_devices(args.gpus)[0]) if args.lower else None
    logger.info("Training %s on %d features.", config.learner, len(extractor.names))
    model, summary = train_quest(extractor, texts, labels, scale, config, lower)
    remove_stale_temporaries(directory)
    model.save(directory)

    print("feature\timportance")
    for name in sorted(summary.importance, key=summary.importance.__getitem__, reverse=True):
        print(f"{name}\t{summary.importance[name]:.4f}")
    for title, values in ("Chosen", summary.settings), ("Out of fold", summary.metrics):
        logger.info("%s: %s.", title, ", ".join(f"{k} {v:.4g}" for k, v in values.items()) or "-")
    name = shlex.quote(args.name or str(directory))
    logger.info("Predict with: sauqe quest predict -s SOURCE -t TRANSLATION --model %s", name)


def _select_learner(args: Namespace, level: str) -> str:
    from comet_sauqe.quest.learners.crf import GRIDS
    from comet_sauqe.quest.learners.sklearn_learners import LEARNERS

    has_classes = args.labels_are == "classes"
    candidates = [
        name for name, learner in LEARNERS.items() if learner.is_classifier == has_classes
    ]
    if level == "word":
        candidates = list(GRIDS)
        if args.select:
            raise SauqeError("--select is for sentences and documents")
    if args.learner and args.learner not in candidates:
        raise SauqeError(f"for these labels, --learner is one of {', '.join(candidates)}")
    return str(args.learner or candidates[0])
