"""The settings that make the regressor cheap to train: fewer, frozen and cached layers."""

import pytest
import torch

from comet_sauqe.models.registry import load_model
from comet_sauqe.nn.encoder import Encoder
from comet_sauqe.storage.model_directory import read_tensors
from comet_sauqe.training.data import load_training_data
from comet_sauqe.training.objective import build_optimizer
from comet_sauqe.training.recipes import build_recipe
from comet_sauqe.training.regressor_setup import build_training_network
from comet_sauqe.training.settings import RegressorSettings
from tests.commands import CONFIGS, call_command, get_error_message


@pytest.fixture
def command(encoder, qe_data, tmp_path):
    return (
        *("comet-train", "--cfg", CONFIGS / "sau-adapters.yaml", "--sau.pretrained_model", encoder),
        *("--sau.train_data", qe_data, "--sau.validation_data", qe_data, "--sau.frozen_layers=1"),
        *("--output", tmp_path / "run"),
    )


@pytest.fixture
def make_recipe(encoder, qe_data):
    def make_recipe(**changes):
        data = str(qe_data)
        settings = RegressorSettings(data, data, pretrained_model=str(encoder), **changes)
        return build_recipe(settings, load_training_data(settings), None)

    return make_recipe


@pytest.fixture
def frozen_rows(monkeypatch):
    """How many rows each pass through the frozen layers has had, apart from scoring."""
    counts, run_frozen_layers = [], Encoder.run_frozen_layers

    def count_rows(self, ids, packing):
        if torch.is_grad_enabled():
            counts.append(len(packing.split(ids)))
        return run_frozen_layers(self, ids, packing)

    monkeypatch.setattr(Encoder, "run_frozen_layers", count_rows)
    return counts


def test_a_row_passes_the_frozen_layers_once_in_two_runs(command, frozen_rows, tmp_path):
    command = *command, "--sau.frozen_states", tmp_path / "states.sqlite"
    call_command(*command)
    call_command(*command, "--output", tmp_path / "again")
    assert sum(frozen_rows) == 320
    first, second = (read_tensors(tmp_path / run / "model") for run in ("run", "again"))
    torch.testing.assert_close(first, second, rtol=0, atol=0)


def test_cached_states_are_those_of_the_weights_in_use(make_recipe, frozen_rows, tmp_path):
    recipe = make_recipe(frozen_layers=1, frozen_states=str(tmp_path / "states.sqlite"))
    model, pairs = recipe.model.eval(), [example.pair for example in recipe.examples[:5]]
    for batch in pairs[:3], [*pairs, pairs[4]]:
        network = build_training_network(model, recipe.settings, int8=False).eval()
        found = model.run_network(network, batch).values
        with torch.no_grad():
            torch.testing.assert_close(found, model(batch).values, atol=1e-4, rtol=0)
    assert frozen_rows == [3, 2]

    with torch.autocast("cpu"):
        model.run_network(network, pairs)
    model.run_network(build_training_network(model, recipe.settings, int8=True), pairs)
    model.network.encoder.layers[0].expand.weight.mul_(2)
    model.run_network(build_training_network(model, recipe.settings, int8=False), pairs)
    assert frozen_rows == [3, 2, 5, 5, 5]


def test_another_file_is_not_overwritten_with_states(command, write):
    notes = write("notes.txt", "Not a database.")
    before = notes.read_bytes()
    assert f"{notes} cannot store" in get_error_message(*command, "--sau.frozen_states", notes)
    assert notes.read_bytes() == before


def test_a_model_with_fewer_layers_is_saved_without_the_rest(command, tmp_path):
    call_command(*command, "--sau.layers=1", "--sau.frozen_layers=0", "--trainer.max_steps=2")
    assert len(load_model(tmp_path / "run/model").network.encoder.layers) == 1
    assert not [name for name in read_tensors(tmp_path / "run/model") if "layers.1." in name]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--sau.layers=3"], "layers is 3, but the encoder has 2"),
        (["--sau.layers=0"], "layers must be above 0"),
        (["--sau.adapter_boost=0"], "adapter_boost must be above 0"),
        (["--sau.frozen_layers=0", "--sau.frozen_states=states"], "above 0 for frozen_states"),
    ],
)
def test_impossible_settings_are_named(command, flags, message):
    assert message in get_error_message(*command, *flags)


def test_only_the_adapters_up_matrices_are_boosted(make_recipe):
    recipe = make_recipe(adapter_rank=2, adapter_boost=10, learning_rate=0.001, warmup=0)
    optimizer, _ = build_optimizer(recipe.model, recipe.settings, steps=10)
    rates = {weight: group["lr"] for group in optimizer.param_groups for weight in group["params"]}
    trained = {name: w for name, w in recipe.model.named_parameters() if w.requires_grad}
    assert {name: rates[weight] for name, weight in trained.items()} == pytest.approx(
        {name: 0.01 if name.endswith(".up") else 0.001 for name in trained}
    )
