"""Saving and loading model directories."""

import json
import shutil
import sys

import pytest
import torch

from comet_sauqe.errors import SauqeError
from comet_sauqe.models.registry import load_model
from comet_sauqe.storage.names import CHECKPOINT_FILE, HPARAMS_FILE
from tests.commands import ROOT, call_command, run_command


@pytest.fixture
def directory(models, tmp_path):
    return shutil.copytree(models["regressor"], tmp_path / "copy")


@pytest.mark.parametrize(
    "stored", sorted(ROOT.glob("tests/fixtures/format-*")), ids=lambda p: p.name
)
def test_format_1_model_gives_pinned_scores(stored):
    def parse_approximately(lines):
        return [
            json.loads(line, parse_float=lambda x: pytest.approx(float(x), abs=1e-5))
            for line in lines
        ]

    files = "-s", stored / "source.txt", "-t", stored / "translation.txt"
    expected = parse_approximately((stored / "scores.jsonl").read_bytes().splitlines())
    words = ["--words"] * ("words" in expected[0])
    result = call_command(
        "sauqe", "score", *files, "--model", stored / "model", *words, "--precision=fp32"
    )
    rows = list(map(json.loads, result.stdout.splitlines()))
    assert [{key: row[key] for key in expected[0]} for row in rows] == expected


def test_missing_tensor_is_named(directory):
    state = torch.load(directory / CHECKPOINT_FILE)
    del state["state_dict"]["network.head.gate.bias"]
    torch.save(state, directory / CHECKPOINT_FILE)
    with pytest.raises(SauqeError, match=r"Missing key.*gate\.bias"):
        load_model(directory)


def test_truncated_checkpoint_is_rejected(directory):
    (directory / CHECKPOINT_FILE).write_bytes((directory / CHECKPOINT_FILE).read_bytes()[:5000])
    with pytest.raises(SauqeError, match="truncated"):
        load_model(directory)


def test_pickled_code_is_not_run(directory, tmp_path):
    class FileCreator:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    torch.save({"state_dict": FileCreator()}, directory / CHECKPOINT_FILE)
    with pytest.raises(SauqeError, match="more than tensors"):
        load_model(directory)
    assert not (tmp_path / "ran").exists()


def test_newer_format_is_rejected(directory):
    hparams = (directory / HPARAMS_FILE).read_text()
    (directory / HPARAMS_FILE).write_text(hparams.replace("sauqe_format: 1", "sauqe_format: 99"))
    with pytest.raises(SauqeError, match=r"format 99.*upgrade"):
        load_model(directory)


def test_digest_changes_with_weights(directory, tmp_path):
    model = load_model(directory)
    for name in "first", "same":
        model.save(tmp_path / name)
    model.network.head.output.bias.data += 1
    model.save(tmp_path / "changed")
    first, same, changed = (load_model(tmp_path / n).digest for n in ("first", "same", "changed"))
    assert first == same != changed


@pytest.mark.parametrize(
    ("model", "file"),
    [
        ("regressor", "tokenizer.json"),
        ("estimator", "sentencepiece.model"),
        ("regressor", HPARAMS_FILE),
    ],
)
def test_truncated_file_is_named(models, tmp_path, model, file):
    directory = shutil.copytree(models[model], tmp_path / "copy")
    (directory / file).write_bytes((directory / file).read_bytes()[:101])
    with pytest.raises(SauqeError, match=f"{file} is .*(truncated|cut short)"):
        load_model(directory)


def test_kill_at_any_step_of_save_leaves_complete_model(directory):
    script = """if True:
        import itertools, os, sys
        from pathlib import Path
        from comet_sauqe.models.registry import load_model
        from comet_sauqe.io.atomic import remove_stale_temporaries
        directory = Path(sys.argv[1])
        model = load_model(directory)
        model.provenance = {"new": True}
        for step in itertools.count():
            if not (child := os.fork()):
                calls = itertools.count()  # every file that is opened, renamed or removed
                def exit_at_step(event, _):
                    if event.startswith(("open", "os.")) and next(calls) == step:
                        os._exit(9)
                sys.addaudithook(exit_at_step)
                model.save(directory)
                os._exit(0)
            killed = os.waitpid(child, 0)[1]
            print("new" in load_model(directory).provenance)
            remove_stale_temporaries(directory)
            if not killed:
                break
    """
    states = run_command(sys.executable, "-c", script, directory).stdout.split()
    assert states == sorted(states) and states.count("False") > 5 and states.count("True") > 1
    assert list(directory.parent.iterdir()) == [directory]
