"""Self-contained copies of models, with a model card for the Hugging Face hub."""

from pathlib import Path

import yaml

from comet_sauqe import __version__
from comet_sauqe.io.atomic import check_new_directory, replace_atomically
from comet_sauqe.models.base import Model
from comet_sauqe.models.registry import load_model
from comet_sauqe.storage.names import TRAINED_ON_FILE, read_hparams

_CARD = """\
---
{metadata}---

# {title}

A [COMET](https://github.com/Unbabel/COMET)-compatible model that estimates the quality of a machine
translation from the source alone, with no reference. It was exported by comet-sauqe {version},
which must be installed to load it. This directory has all its weights.

## Use

`MODEL` is this directory, or its name on the hub.

```sh
comet-score -s source.txt -t translation.txt --model MODEL
sauqe score -s source.txt -t translation.txt --model MODEL
```

A higher score is better. The model was trained to predict {labels}.
Its other outputs: {outputs}.

## Training

Each part of the model, with any encoder that it took from the hub and its training record. The
figures under `dev` are from the data that selected the checkpoint, so they are optimistic.

```yaml
{parts}```

## Limitations

Accuracy on other languages and domains than those of the training data is not known. The terms of
that data and of the encoder apply to these weights. `{trained_on}` has a hash of each training
source, from which anyone can test whether a given sentence was in the training data.
"""


def export_model(name: str, output_directory: Path) -> None:
    """Write every weight of the model `name`, and a README.md, to `output_directory` atomically.

    Raises:
        SauqeError: If the model cannot be loaded, or `output_directory` exists and is not empty.
    """
    check_new_directory(output_directory)
    model = load_model(name)
    card = _format_model_card(model, output_directory.resolve().name)
    model.detach_base()
    with replace_atomically(output_directory) as temporary:
        model.save(temporary)
        (temporary / "README.md").write_text(card, encoding="utf-8")


def _format_model_card(model: Model, title: str) -> str:
    all_hparams = [read_hparams(m.directory) for m in model.modules() if isinstance(m, Model)]
    keys = "class_identifier", "hash", "weights", "base", "provenance"
    parts = [{key: hparams[key] for key in keys if hparams.get(key)} for hparams in all_hparams]
    metadata = {
        "library_name": "comet-sauqe",
        "pipeline_tag": "translation",
        "tags": ["comet", "quality-estimation"],
    }
    if encoders := sorted({part["base"]["name"] for part in parts if "base" in part}):
        metadata["base_model"] = encoders
    outputs = [*(f"tags of {kind}" for kind in model.thresholds), *model.extra_outputs]
    return _CARD.format(
        metadata=yaml.safe_dump(metadata),
        title=title,
        version=__version__,
        labels=model.labels.describe(),
        outputs=", ".join(outputs) or "none",
        parts=yaml.safe_dump(parts, sort_keys=False, allow_unicode=True),
        trained_on=TRAINED_ON_FILE,
    )
