"""Tiny models of COMET's own classes, whose weights do not depend on any library's version.

tests/fixtures/stock-comet has their scores, and a checkpoint from COMET's own comet-train. Both
were made with COMET 2.2.7, transformers 4.57.6, Lightning 2.5.6 and jsonargparse 4.55.0.
"""

import json
import random

import torch
from comet.models import ReferencelessRegression, RegressionMetric, UnifiedMetric, XCOMETMetric
from tokenizers import normalizers

from tests import toy
from tests.commands import ROOT

FIXTURES = ROOT / "tests/fixtures/stock-comet"
# Extra spaces show whether the pre-tokenizer in tokenizer.json is used.
SAMPLES = [
    {"src": src, "mt": mt.replace(" ", " " * (index + 1), 1), "ref": pe}
    for index, (src, mt, pe, _) in enumerate(toy.generate_rows(4, "stock"))
]
_QE = {"input_segments": ["mt", "src"]}
MODELS = {
    "regression": (RegressionMetric, "XLM-RoBERTa", {}),
    "referenceless-bert": (ReferencelessRegression, "BERT", {}),
    "unified": (UnifiedMetric, "XLM-RoBERTa", _QE),
    "unified-bert": (UnifiedMetric, "BERT", _QE),
    "unified-rembert": (UnifiedMetric, "RemBERT", _QE),
    "xcomet-xl": (XCOMETMetric, "XLM-RoBERTa-XL", {"word_layer": 2}),
}
_MODEL_TYPES = {"XLM-RoBERTa": "xlm-roberta", "XLM-RoBERTa-XL": "xlm-roberta-xl"}


def write_encoder_config(directory, architecture="XLM-RoBERTa"):
    """Write an encoder's files other than its weights, which are in a COMET checkpoint."""
    directory.mkdir()
    tokenizer = toy.build_tokenizer()
    if architecture == "BERT":
        tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.save(str(directory / "tokenizer.json"))
    config = {
        "model_type": _MODEL_TYPES.get(architecture, architecture.lower()),
        "vocab_size": tokenizer.get_vocab_size(),
        "hidden_size": 8,
        "input_embedding_size": 8,
        "intermediate_size": 8,
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
        "max_position_embeddings": 130,
        "pad_token_id": 1,
    }
    special_tokens = {
        **dict.fromkeys(("bos_token", "cls_token"), "<s>"),
        **dict.fromkeys(("eos_token", "sep_token"), "</s>"),
        **{f"{name}_token": f"<{name}>" for name in ("pad", "unk", "mask")},
    }
    (directory / "config.json").write_text(json.dumps(config))
    (directory / "tokenizer_config.json").write_text(json.dumps(special_tokens))
    return directory


def predict_seeded(name, directory):
    """Return the scores of `SAMPLES` by `MODELS[name]`, with weights seeded by their names."""
    model_class, architecture, options = MODELS[name]
    model = model_class(
        encoder_model=architecture,
        pretrained_model=str(write_encoder_config(directory / name, architecture)),
        load_pretrained_weights=False,
        hidden_sizes=[8],
        **options,
    )
    for key, parameter in model.named_parameters():
        rng = random.Random(key)
        values = [rng.random() - 0.5 + ("Norm.weight" in key) for _ in range(parameter.numel())]
        parameter.data = torch.tensor(values).view_as(parameter)
    output = model.predict(SAMPLES, batch_size=3, gpus=0, progress_bar=False)
    return output.scores + list(output.get("metadata", {}).get("src_scores", []))


def write_training_config(directory):
    """Write config.yaml, its data and its encoder, for COMET's own comet-train in `directory`."""
    write_encoder_config(directory / "encoder")
    rows = [
        f"{src},{mt},{pe},{1 - float(hter)}" for src, mt, pe, hter in toy.generate_rows(20, "stock")
    ]
    (directory / "data.csv").write_text("\n".join(["src,mt,ref,score", *rows]), encoding="utf-8")
    model = {
        "pretrained_model": "encoder",
        "load_pretrained_weights": False,
        "hidden_sizes": [8],
        "layer_transformation": "sparsemax",
        "learning_rate": 0.03,
        "train_data": ["data.csv"],
        "validation_data": ["data.csv"],
    }
    callbacks = "pytorch_lightning.callbacks"
    sections = {
        "regression_metric": ("comet.models.RegressionMetric", model),
        "trainer": ("pytorch_lightning.Trainer", {"max_epochs": 1, "accelerator": "cpu"}),
        "early_stopping": (f"{callbacks}.EarlyStopping", {"monitor": "val_kendall"}),
        "model_checkpoint": (f"{callbacks}.ModelCheckpoint", {"filename": "model"}),
    }
    config = {key: {"class_path": c, "init_args": args} for key, (c, args) in sections.items()}
    (directory / "config.yaml").write_text(json.dumps(config))
