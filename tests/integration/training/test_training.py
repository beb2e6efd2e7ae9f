"""`comet-train` with this package's models."""

import shutil
import subprocess
import time

import pytest
import torch

from comet_sauqe.comet.train_arguments import find_model_key, parse_arguments
from comet_sauqe.inference.devices import HAS_INT8_KERNELS
from comet_sauqe.inference.engine import InferenceEngine
from comet_sauqe.models.registry import load_model
from comet_sauqe.nn.adapters import build_merged_state_dict
from comet_sauqe.storage.model_directory import read_tensors
from comet_sauqe.training.caches.frozen_features import FrozenFeatures
from comet_sauqe.training.data import load_training_data
from comet_sauqe.training.recipes import build_recipe
from tests import toy
from tests.commands import (
    CONFIGS,
    ROOT,
    build_environment,
    call_command,
    get_error_message,
    run_command,
)

GOOD, BAD = ("日月水火山木", "sun moon water fire hill tree"), ("日月水火山木", "zork blip " * 3)


@pytest.fixture
def regressor(encoder, qe_data, tmp_path):
    """The command line that trains a tiny regressor into tmp_path/run."""
    return (
        *("comet-train", "--cfg", CONFIGS / "sau-quick.yaml", *toy.build_regressor_flags(encoder)),
        *("--sau.train_data", qe_data, "--sau.validation_data", qe_data),
        *("--output", tmp_path / "run", "--trainer.precision", "32-true"),
    )


@pytest.fixture
def estimator(predictor_checkpoint, qe_data, tmp_path):
    return (
        *("comet-train", "--cfg", CONFIGS / "qe-brain.yaml", "--output", tmp_path / "run"),
        *("--qe_brain.train_data", qe_data, "--qe_brain.validation_data", qe_data),
        *("--qe_brain.predictor", predictor_checkpoint),
    )


@pytest.mark.parametrize(
    "config", [*CONFIGS.glob("*.yaml"), *ROOT.glob("scripts/*/*.yaml")], ids=lambda path: path.name
)
def test_overrides_are_merged_into_each_config(config):
    key = find_model_key(["--cfg", str(config)])
    flags = ["--cfg", str(config), f"--{key}.train_data=[a,b]", f"--{key}.validation_data=c"]
    plain = parse_arguments(key, flags)
    changes = ["--trainer", '{"max_steps": 5}', "--trainer.init_args.devices=2"]
    changed = parse_arguments(key, flags + changes)
    assert plain.settings.train_data == ["a", "b"]
    assert changed.settings == plain.settings
    assert changed.trainer == plain.trainer | {"max_steps": 5, "devices": 2}


def test_with_no_dev_set_sources_are_held_out_and_the_result_is_saved_by_name(
    models, qe_data, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    command = "comet-train", "--cfg", CONFIGS / "adapt.yaml", "--sau.train_data", qe_data
    flags = "--load_from_checkpoint=toy", "--sau.frozen_layers=0", "--trainer.max_epochs=1"
    assert call_command(*command, *flags, "--name=adapted").stdout.endswith("--model adapted\n")
    model = load_model("adapted")
    assert set(load_model("toy").trained_on) <= set(model.trained_on)
    assert model.provenance["step"] == 320 * 0.9 / 16 and model.config.edit_rate_share == 0.5
    assert "--replace" in get_error_message(*command, *flags, "--name=adapted")


@pytest.mark.parametrize(("config", "dropout"), [("sau.yaml", 0.4), ("sau-zh-en.yaml", 0.3)])
def test_the_papers_configs_train(config, dropout, encoder, qe_data, tmp_path):
    flags = ["--cfg", str(CONFIGS / config)]
    paper = parse_arguments("sau", flags).settings
    assert (paper.learning_rate, paper.batch_size, paper.dropout) == (2e-6, 8, dropout)
    result = call_command(
        *("comet-train", *flags, "--sau.pretrained_model", encoder, "--trainer.max_steps=3"),
        *("--sau.train_data", qe_data, "--sau.validation_data", qe_data, "--output", tmp_path),
    )
    assert result.stdout.splitlines()[-1].endswith(f"--model {tmp_path / 'model'}")
    assert load_model(tmp_path / "model").provenance["step"] == 3


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--sau.dropuot=0.2", "there is no setting sau.dropuot;"),
        ("--trainer.max_epoch_s=2", "max_epoch_s"),
        ("--sau.dropout=high", "sau.dropout cannot be high"),
        ("--sau.patience=long", "sau.patience cannot be long"),
        ("--sau.variant=gated", "variant must be one of baseline"),
        ("--sau.batch_size=0", "batch_size must be above 0"),
        ("--sau.train_data=nowhere", "nowhere does not exist. QE data is"),
        ("--trainer.precision=7", "precision"),
        ("--load_from_checkpoint=nothing", "nothing is neither"),
    ],
)
def test_bad_settings_are_named(regressor, flags, message, tmp_path):
    assert message in get_error_message(*regressor, flags)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("yaml", ["sau: {dropuot: 1}", "trainer: {dropuot: 1}", "dropuot: 1"])
def test_a_misspelt_key_in_a_file_is_named(regressor, write, yaml):
    assert "dropuot; add --help" in get_error_message(*regressor, "--cfg", write("typo.yaml", yaml))


@pytest.mark.parametrize(
    ("done", "adapters"),
    [(7, False), (10, False), (20, False), (7, True)],
    ids=["mid-epoch", "at validation", "at epoch end", "adapters, at the default precision"],
)
def test_a_resumed_run_equals_an_uninterrupted_one(
    regressor, tmp_path, monkeypatch, done, adapters
):
    from comet_sauqe.comet.training_module import TrainingModule

    if adapters:
        regressor = *regressor[:-2], "--sau.adapter_rank=2"
    step, losses = TrainingModule.training_step, []

    def fail_at_step(self, batch):
        if len(losses) == 40 + done:
            losses.append(None)
            raise KeyboardInterrupt
        loss = step(self, batch)
        losses.append(loss.item())
        return loss

    monkeypatch.setattr(TrainingModule, "training_step", fail_at_step)
    call_command(*regressor, "--output", tmp_path / "uninterrupted")
    command = *regressor, "--sau.checkpoint_minutes=0"
    assert call_command(*command, check=False).returncode != 0
    assert "Resuming" in call_command(*command).stderr
    assert losses[losses.index(None) + 1 :] == losses[done:40]


def test_a_run_stopped_in_its_last_validation_still_saves(regressor, tmp_path, monkeypatch):
    def raise_interrupt(*_):
        raise KeyboardInterrupt

    command = *regressor, "--trainer.max_steps=4", "--sau.checkpoint_minutes=0"
    with monkeypatch.context() as patch:
        patch.setattr("comet_sauqe.comet.training_module.validate_model", raise_interrupt)
        assert call_command(*command, check=False).returncode != 0
    assert "Resuming" in call_command(*command).stderr
    assert load_model(tmp_path / "run/model").provenance["step"] == 4


def test_a_killed_run_resumes_and_keeps_the_best_model(regressor, tmp_path):
    command = [*map(str, regressor), "--sau.checkpoint_minutes=0.005", "--trainer.max_epochs=4"]
    with subprocess.Popen(
        command, env=build_environment(), stderr=subprocess.PIPE, text=True
    ) as first:
        while not (tmp_path / "run/resume.ckpt").exists():
            assert first.poll() is None
            time.sleep(0.01)
        first.kill()
        log = first.stderr.read()
    assert "learning_rate was 0.003" in get_error_message(*command, "--sau.learning_rate=1")
    log += call_command(*command).stderr
    assert "Resuming" in log and "Step 80" in log
    results = [float(line.split()[4].strip(",")) for line in log.splitlines() if "Pearson" in line]
    kept = load_model(tmp_path / "run/model").provenance["dev"]["pearson"]
    assert round(kept, 4) == max(results)
    assert not (tmp_path / "run/resume.ckpt").exists()


def test_two_processes(regressor, tmp_path):
    adapters = *regressor[:-2], "--sau.adapter_rank=2"  # at the default precision
    processes = "--trainer.accelerator=cpu", "--trainer.devices=2", "--trainer.strategy=ddp"
    result = run_command(*adapters, *processes)
    assert result.stdout.count("Score with") == 1
    assert "Step 20:" in result.stderr and "Step 40:" not in result.stderr


def test_collapse_is_reported(regressor):
    flags = "--sau.learning_rate=30", "--trainer.max_epochs=1", "--trainer.accelerator=cpu"
    result = call_command(*regressor, *flags)  # a GPU's 16 bits would overflow instead
    assert "COLLAPSED" in result.stderr.rpartition("dev Pearson")[2]


def test_fine_tuning_starts_from_the_ensembles_member(regressor, models, tmp_path):
    flags = "--sau.learning_rate=1e-9", "--trainer.max_steps=1", "--sau.adapter_rank=2"
    assert "COLLAPSED" not in call_command(*regressor, *flags, "--load_from_checkpoint=toy").stderr
    tuned, parent = load_model(tmp_path / "run/model"), load_model(models["regressor"])
    torch.testing.assert_close(build_merged_state_dict(tuned), parent.state_dict())


def test_fine_tuning_continues_the_adapters_of_its_parent(regressor, tmp_path):
    adapters = *regressor[:-2], "--sau.adapter_rank=2"  # at the default precision, so in int8
    call_command(*adapters, "--output", tmp_path / "parent")
    parent = load_model(tmp_path / "parent/model")
    flags = "--load_from_checkpoint", tmp_path / "parent/model", "--sau.learning_rate=1e-9"
    call_command(*adapters, *flags, "--sau.adapter_rank=5", "--trainer.max_steps=1")
    torch.testing.assert_close(load_model(tmp_path / "run/model").state_dict(), parent.state_dict())

    settings = parse_arguments("sau", list(map(str, adapters[1:]))).settings
    recipe = build_recipe(settings, load_training_data(settings), str(tmp_path / "parent/model"))
    forward, batch = (
        recipe.build_training_forward(HAS_INT8_KERNELS, tmp_path),
        [e.pair for e in recipe.examples[:20]],
    )
    with torch.no_grad():
        expected = parent(batch).logits["words"]
    assert (forward(batch).logits["words"] - expected).abs().mean() < 0.2 * expected.std()


@pytest.mark.parametrize("higher_is_better", [True, False])
def test_a_better_translation_scores_higher_on_any_scale(
    regressor, write, tmp_path, higher_is_better
):
    sign = -1 if higher_is_better else 1
    rows = [
        f"{s},{t},{100 + sign * 100 * float(h)}" for s, t, _, h in toy.generate_rows(320, "scale")
    ]
    data = write("scores.csv", ["src,mt,score", *rows])
    flags = f"--sau.train_data={data}", f"--sau.validation_data={data}"
    call_command(*regressor, *flags, f"--sau.higher_is_better={higher_is_better}")
    good, bad, empty = InferenceEngine(load_model(tmp_path / "run/model")).estimate_pairs(
        [GOOD, BAD, ("日", "")]
    )
    assert good.score > bad.score >= empty.score
    assert good.hter is None


def test_a_trained_model_is_self_contained(regressor, encoder, tmp_path):
    copy = shutil.copytree(encoder, tmp_path / "encoder")
    call_command(*regressor, "--sau.pretrained_model", copy, "--sau.adapter_rank=2")
    shutil.rmtree(copy)
    moved = (tmp_path / "run/model").rename(tmp_path / "moved")
    assert any(name.endswith(".up") for name in read_tensors(moved))
    good, bad = InferenceEngine(load_model(moved)).estimate_pairs([GOOD, BAD])
    assert good.score > bad.score


def test_the_estimator_on_mismatch_features_alone(estimator, models, tmp_path):
    call_command(*estimator, "--qe_brain.mismatch_only=true", "--qe_brain.learning_rate=0.01")
    model = load_model(tmp_path / "run/model")
    assert model.estimator.lstm.input_size == 4
    assert model.provenance["dev"]["pearson"] > 0.6
    frozen = load_model(models["estimator"]).predictor
    torch.testing.assert_close(model.predictor.state_dict(), frozen.state_dict())


def test_the_estimator_never_trains_on_what_the_predictor_has_learnt(estimator, write, tmp_path):
    text = toy.write_parallel(tmp_path, 5)
    learnt = [f"{source},zork,0.5" for source in (text / "toy.zh").read_text().split()]
    fresh = [f"{s},{t},{h}" for s, t, _, h in toy.generate_rows(20, "fresh")]
    mostly = write("mostly.csv", ["src,mt,hter", *learnt, fresh[0]])
    assert "prepare --exclude" in get_error_message(*estimator, "--qe_brain.train_data", mostly)
    few = write("few.csv", ["src,mt,hter", *learnt, *fresh])
    log = call_command(*estimator, "--qe_brain.train_data", few, "--qe_brain.batch_size=1").stderr
    assert "trained on 5 of the 25 rows" in log
    assert "Step 20:" in log and "Step 25:" not in log


def test_a_missing_predictor_says_how_to_make_one(estimator):
    assert "fairseq-train" in get_error_message(*estimator, "--qe_brain.predictor=missing.pt")


def test_stored_features_give_what_the_predictor_would(models, tmp_path):
    model = load_model(models["estimator"])
    pairs = model.tokenize([(source, mt) for source, mt, *_ in toy.generate_rows(600, "stored")])
    batch = [pairs[599], pairs[0], pairs[513]]
    stored = FrozenFeatures(model, pairs, tmp_path)
    torch.testing.assert_close(stored(batch).values, model(batch).values)
    assert not list(tmp_path.iterdir())
