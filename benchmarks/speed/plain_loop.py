"""A baseline training loop: plain_loop.py TRAIN DEV EPOCHS OUTPUT.

transformers' XLM-R base with every layer trained and the embeddings frozen, under bf16 autocast if
the processor has it. Its heads, loss, batches and schedule are this package's. It writes the dev
predictions to OUTPUT.
"""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
import yaml
from torch import Tensor, nn
from transformers import AutoModel

from comet_sauqe.inference.devices import CPU, has_bf16
from comet_sauqe.io.atomic import write_lines
from comet_sauqe.nn.packing import Packing
from comet_sauqe.text.segmentation import normalize_text
from comet_sauqe.training.data import load_training_data
from comet_sauqe.training.examples import make_epoch_batches
from comet_sauqe.training.objective import build_optimizer
from comet_sauqe.training.recipes import build_recipe
from comet_sauqe.training.settings import RegressorSettings

CONFIG = Path(__file__).parents[2] / "configs/sau-quick.yaml"
_PAD = 1


class PaddedEncoder(nn.Module):
    """transformers' padded encoder behind the interface of this package's packed one."""

    def __init__(self, name: str) -> None:
        super().__init__()
        no_dropout: dict[str, Any] = {
            "hidden_dropout_prob": 0.0,
            "attention_probs_dropout_prob": 0.0,
        }
        self.model = AutoModel.from_pretrained(name, add_pooling_layer=False, **no_dropout)
        self.model.embeddings.requires_grad_(False)

    def forward(self, ids: Tensor, packing: Packing) -> Tensor:
        padded = packing.pad(ids).masked_fill(~packing.mask, _PAD)
        return packing.pack(self.model(padded, packing.mask).last_hidden_state)


def main(train: str, dev: str, epochs: int, output: Path) -> None:
    torch.manual_seed(777)
    settings = replace(
        RegressorSettings(**yaml.safe_load(CONFIG.read_bytes())["sau"]),
        train_data=train,
        validation_data=dev,
        frozen_layers=None,
        adapter_rank=0,
        learning_rate=4e-5,
    )
    recipe = build_recipe(settings, load_training_data(settings), None)
    model = recipe.model
    model.set_submodule("network.encoder", PaddedEncoder(settings.pretrained_model))
    batch_size = settings.batch_size
    batches = [
        b
        for n in range(epochs)
        for b in make_epoch_batches(recipe.examples, batch_size, f"777/{n}")
    ]
    optimizer, schedule = build_optimizer(model.train(), settings, len(batches))
    for batch in batches:
        with torch.autocast("cpu", torch.bfloat16, has_bf16(CPU)):
            loss = recipe.objective(model([example.pair for example in batch]), batch)
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()

    rows = recipe.validation[0].rows
    pairs = model.eval().tokenize(
        [(normalize_text(row.src), normalize_text(row.mt)) for row in rows]
    )
    with torch.no_grad(), torch.autocast("cpu", torch.bfloat16, has_bf16(CPU)):
        outputs = [
            model(pairs[start : start + batch_size]) for start in range(0, len(pairs), batch_size)
        ]
    values: Sequence[float] = torch.cat([output.values for output in outputs]).tolist()
    write_lines(output, (f"{model.labels.clip(value):.6f}" for value in values))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]), Path(sys.argv[4]))
