"""COMET's own models and commands, which run only with the compatibility patches."""

import argparse
import json
import pickle
import shutil

import numpy as np
import pytest
import torch
from comet import load_from_checkpoint
from lightning_fabric.utilities.data import AttributeDict
from pytorch_lightning.callbacks import EarlyStopping

from tests.commands import call_command, run_command
from tests.integration.comet import stock_models
from tests.integration.comet.stock_models import FIXTURES, SAMPLES

PINNED_SCORES = json.loads((FIXTURES / "scores.json").read_bytes())


@pytest.fixture
def checkpoint(tmp_path, monkeypatch):
    """Return a copy of the stored checkpoint, in a working directory that has its encoder."""
    monkeypatch.chdir(tmp_path)
    stock_models.write_encoder_config(tmp_path / "encoder")
    return shutil.copytree(FIXTURES / "model", tmp_path / "model") / "checkpoints/model.ckpt"


@pytest.fixture
def files(write):
    return {key: write(key, [sample[key] for sample in SAMPLES]) for key in ("src", "mt", "ref")}


def predict_scores(checkpoint):
    return load_from_checkpoint(checkpoint).predict(SAMPLES, gpus=0, progress_bar=False).scores


@pytest.mark.parametrize("name", stock_models.MODELS)
def test_model_class_gives_pinned_scores(name, tmp_path):
    scores = stock_models.predict_seeded(name, tmp_path)
    assert scores == pytest.approx(PINNED_SCORES[name], abs=1e-5)


def test_stored_checkpoint_gives_pinned_scores(checkpoint):
    assert predict_scores(checkpoint) == pytest.approx(PINNED_SCORES["checkpoint"], abs=1e-5)


def test_comet_score_output_does_not_depend_on_registration(checkpoint, files, tmp_path):
    flags = "-s", files["src"], "-t", files["mt"], "-r", files["ref"], "--model", checkpoint
    command = "comet-score", *flags, "--gpus=0", "--to_json"
    call_command(*command, "with.json")
    run_command(*command, "without.json", env={"SAUQE_NO_HOOK": "1"})
    assert (tmp_path / "with.json").read_bytes() == (tmp_path / "without.json").read_bytes()
    (rows,) = json.loads((tmp_path / "with.json").read_bytes()).values()
    # The command computes in fp16.
    assert [row["COMET"] for row in rows] == pytest.approx(PINNED_SCORES["checkpoint"], abs=0.005)


def test_comet_compare_writes_json(checkpoint, files, tmp_path):
    flags = "-s", files["src"], "-t", files["mt"], files["ref"], "-r", files["ref"], "--gpus=0"
    result = call_command("comet-compare", *flags, "--model", checkpoint, "--to_json", "out.json")
    assert f"x_name: {files['mt']}" in result.stdout
    system, _ = json.loads((tmp_path / "out.json").read_bytes())["translations"]
    assert system["scores"] == pytest.approx(PINNED_SCORES["checkpoint"], abs=0.005)


def test_comet_mbr_runs_after_plugin_model_on_cpu(checkpoint, files, models, write, tmp_path):
    references = [sample["ref"] for sample in SAMPLES]
    candidates = write("candidates", [mt for r in references for mt in (r, "blip zork quux", r)])
    call_command(
        *("comet-mbr", "-s", files["src"], "-t", candidates, "-o", "best", "--gpus=0"),
        *("--num_samples=3", "--rerank_top_k=2", "--qe_model=toy", "--model", checkpoint),
    )
    assert (tmp_path / "best").read_text().splitlines() == references


def test_comet_train_writes_loadable_checkpoint(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    stock_models.write_training_config(tmp_path)
    run_command("comet-train", "--cfg", "config.yaml")
    assert len(set(predict_scores(next(tmp_path.rglob("model.ckpt"))))) == len(SAMPLES)


def test_sparsemax_patch_in_hparams_selects_softmax(checkpoint):
    assert load_from_checkpoint(checkpoint).hparams.layer_transformation == "sparsemax"
    hparams = checkpoint.parents[1] / "hparams.yaml"
    hparams.write_text(hparams.read_text().replace("sparsemax", "sparsemax_patch"))
    assert load_from_checkpoint(checkpoint).hparams.layer_transformation == "softmax"


def test_checkpoint_may_hold_lightning_classes_but_no_others(checkpoint):
    contents = torch.load(checkpoint)
    contents["hyper_parameters"] = AttributeDict(contents["hyper_parameters"])
    contents["extra"] = {EarlyStopping: argparse.Namespace(best=np.float64(0.5))}
    torch.save(contents, checkpoint)
    assert predict_scores(checkpoint) == pytest.approx(PINNED_SCORES["checkpoint"], abs=1e-5)
    torch.save(contents | {"extra": argparse.Action}, checkpoint)
    with pytest.raises(pickle.UnpicklingError, match=r"argparse\.Action"):
        load_from_checkpoint(checkpoint)
