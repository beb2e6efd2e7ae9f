"""Train the ablations, and write their dev predictions: small_runs.py DATA RUNS [NAME...].

Each is one pass over 5,000 rows, with adapters on layers 8 and 9 of XLM-R base. They skip
`comet-train`'s checkpoints and validation, which at this size would cost as much as the training.
A file that is there already is left alone.
"""

import random
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch

from benchmarks.ccmt.predictions import PAIRS, SEEDS, get_prediction_path
from comet_sauqe.data.examples import Example
from comet_sauqe.inference.devices import CPU, has_bf16
from comet_sauqe.io.atomic import write_lines
from comet_sauqe.models.batching import TOKENS_PER_BATCH, batch_by_length
from comet_sauqe.models.neural import Forward
from comet_sauqe.models.regressor import Regressor
from comet_sauqe.nn.gated_attention import VARIANTS
from comet_sauqe.nn.regressor import RegressorNetwork
from comet_sauqe.training.data import TrainingData, load_training_data
from comet_sauqe.training.examples import encode_examples, make_epoch_batches
from comet_sauqe.training.objective import build_optimizer
from comet_sauqe.training.recipes import build_recipe
from comet_sauqe.training.regressor_setup import build_training_network
from comet_sauqe.training.settings import RegressorSettings

ROWS = 5000
SMALL: dict[str, Any] = {
    "pretrained_model": "FacebookAI/xlm-roberta-base",
    "layers": 9,
    "frozen_layers": 7,
    "adapter_rank": 16,
    "adapter_boost": 10,
    "learning_rate": 1.5e-4,
    "dropout": 0.1,
    "encoder_dropout": 0,
    "max_length": 256,
    "batch_size": 16,
}
TAGS = {"word_weight": 4, "tags": ["words", "gaps"], "edit_rate_share": 0.7}


def list_small_runs() -> Iterator[tuple[str, str, int, dict[str, Any]]]:
    """Each run's name, pair, seed and changes to `SMALL`."""
    for pair in PAIRS:
        yield "tags", pair, 1, TAGS
        for variant in VARIANTS:
            yield f"{variant}-1", pair, 1, {"variant": variant}
    for seed in SEEDS[1:]:
        for variant in "baseline", "attention_gate_add":
            yield f"{variant}-{seed}", "zh-en", seed, {"variant": variant}


def train_model(
    settings: RegressorSettings, data: TrainingData, seed: int
) -> tuple[Regressor, RegressorNetwork]:
    torch.manual_seed(seed)
    recipe = build_recipe(settings, data, None)
    model = recipe.model
    assert isinstance(model, Regressor)
    network = build_training_network(model, settings, int8=True)
    batches = make_epoch_batches(recipe.examples, settings.batch_size, str(seed))
    optimizer, schedule = build_optimizer(model, settings, len(batches))
    for batch in batches:
        with torch.autocast("cpu", enabled=has_bf16(CPU)):
            loss = recipe.objective(model.run_network(network, [e.pair for e in batch]), batch)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
    return model, network.eval()


@torch.no_grad()
def predict_examples(model: Regressor, forward: Forward, rows: Sequence[Example]) -> list[str]:
    pairs = [example.pair for example in encode_examples(model, rows, model.window_size)]
    values = torch.empty(len(pairs))
    for indices in batch_by_length(list(map(len, pairs)), TOKENS_PER_BATCH["cpu"]):
        with torch.autocast("cpu", enabled=has_bf16(CPU)):
            values[indices] = forward([pairs[index] for index in indices]).values
    return [f"{model.labels.clip(value):.6f}" for value in values.tolist()]


def main(data: Path, runs: Path, names: Sequence[str]) -> None:
    for name, pair, seed, changes in list_small_runs():
        file = get_prediction_path(pair, f"small/{name}")
        if file.exists() or (names and name not in names):
            continue
        directory, states = str(data / "ccmt" / pair), str(runs / "base.sqlite")
        settings = RegressorSettings(directory, directory, frozen_states=states, **SMALL | changes)
        whole = load_training_data(settings)
        sample = replace(whole, train=random.Random(0).sample(whole.train, ROWS))
        model, network = train_model(settings, sample, seed)
        dev = whole.validation[0].rows
        if name == "tags":  # the same weights, without the edit rate
            head = predict_examples(model, partial(model.run_network, network), dev)
            write_lines(get_prediction_path(pair, "small/tags-head"), head)
        write_lines(file, predict_examples(model, partial(model.predict_batch, network), dev))
        print(file, flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
