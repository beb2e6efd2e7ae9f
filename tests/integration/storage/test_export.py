"""`sauqe export`."""

import shutil

import pytest
from huggingface_hub import ModelCard

from comet_sauqe.storage.model_directory import copy_model
from tests.commands import ROOT, call_command, get_error_message
from tests.integration.storage.conftest import COMMIT


@pytest.fixture
def score_with(qe_data):
    files = "-s", qe_data / "dev.source", "-t", qe_data / "dev.target"
    return lambda model, *flags: (
        call_command("sauqe", "score", *files, "--model", model, *flags).stdout
    )


def test_export_scores_equally_without_hub_or_original(hub, encoder, models, score_with, tmp_path):
    hub["test/encoder"], base = encoder, {"name": "test/encoder", "revision": COMMIT}
    original = shutil.copytree(models["ensemble"], tmp_path / "original")
    copy_model(models["regressor"], original / "members/0", {"base": base})
    expected = score_with(original, "--words")
    call_command("sauqe", "export", original, "-o", tmp_path / "exported")

    hub.clear()
    shutil.rmtree(original)
    shutil.rmtree(tmp_path / "hub-cache")
    moved = (tmp_path / "exported").rename(tmp_path / "moved")
    assert score_with(moved, "--words") == expected
    card = ModelCard.load(moved / "README.md")
    assert card.data.base_model == ["test/encoder"]
    assert COMMIT in card.text and "predict HTER" in card.text
    hub["test/uploaded"] = moved
    assert score_with("test/uploaded", "--words") == expected


def test_export_of_quest_pipeline_scores_equally(score_with, tmp_path):
    original = ROOT / "tests/fixtures/format-1-quest/model"
    call_command("sauqe", "export", original, "-o", tmp_path)
    assert score_with(tmp_path) == score_with(original)


def test_export_rejects_nonempty_directory_and_unknown_model(models, write, tmp_path):
    existing = write("notes.txt", "text")
    assert "exists" in get_error_message("sauqe", "export", "toy", "-o", tmp_path)
    assert "tyo" in get_error_message("sauqe", "export", "tyo", "-o", tmp_path / "exported")
    assert list(tmp_path.iterdir()) == [existing]
