"""`fairseq-train` with the user-dir."""

import re
import shutil

import numpy as np
import pytest

from comet_sauqe.models.predictor import TextPredictor
from comet_sauqe.storage.checkpoints import read_fairseq_checkpoint
from tests import toy
from tests.commands import ROOT, call_command, run_command

USER_DIR = "--user-dir", ROOT / "fairseq_plugins"


def prepare_data(directory, pair_count):
    corpus = toy.write_parallel(directory, pair_count)
    call_command(
        "sauqe", "prepare", corpus, "--pair=zh-en", toy.VOCABULARY_FLAG, "-o", directory / "data"
    )
    return directory / "data"


def run_fairseq_train(data, save_dir, *flags, check=True):
    """Train with the plugin's defaults and `flags`, and return the log."""
    flags = "--save-dir", save_dir, "--log-format=simple", "--num-workers=0", *flags
    result = run_command("fairseq-train", data, *USER_DIR, *flags, check=check)
    return result.stdout + result.stderr


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return prepare_data(tmp_path_factory.mktemp("parallel"), 60)


@pytest.fixture(scope="module")
def default_checkpoint(data, tmp_path_factory):
    directory = tmp_path_factory.mktemp("default")
    run_command("fairseq-train", data, *USER_DIR, cwd=directory)
    return directory / "checkpoints/checkpoint_last.pt"


def test_data_directory_alone_trains_compact_predictor(default_checkpoint):
    config = TextPredictor.from_fairseq(default_checkpoint).network.config
    assert (config.width, config.tied, config.dropout) == (256, True, 0)
    settings = read_fairseq_checkpoint(default_checkpoint)["cfg"]["optimization"]
    assert (settings["max_epoch"], settings["lr"]) == (2, [0.0015])


def test_predictor_starts_from_the_embeddings_of_a_pretrained_encoder(encoder, tmp_path):
    corpus, data = toy.write_parallel(tmp_path, 60), tmp_path / "data"
    call_command("sauqe", "prepare", corpus, "--pair=zh-en", "--pretrained", encoder, "-o", data)
    run_fairseq_train(data, tmp_path, *toy.PREDICTOR_FLAGS, "--width=16", "--max-update=1")
    table = TextPredictor.from_fairseq(tmp_path / "checkpoint_last.pt").network.table.detach()
    expected = np.load(data / "embeddings.npy")[:, :16]
    assert np.corrcoef(table.flatten(), expected.flatten())[0, 1] > 0.99
    log = run_fairseq_train(data, tmp_path / "wide", "--width=64", check=False)
    assert "--width 64 exceeds the 32 of" in log.splitlines()[-1]


def test_missing_data_directory_is_explained(tmp_path):
    result = run_command("fairseq-train", *USER_DIR, check=False, cwd=tmp_path)
    assert result.returncode == 1 and "Traceback" not in result.stderr
    assert re.search("give the data directory.*sauqe prepare", result.stderr)


def test_arch_flag_selects_published_size_and_schedule(data, tmp_path):
    flags = "--arch=qe_brain", "--max-tokens=64", "--max-update=1", "--no-save-optimizer-state"
    assert "'warmup_updates': 16000" in run_fairseq_train(data, tmp_path, *flags)
    config = TextPredictor.from_fairseq(tmp_path / "checkpoint_last.pt").network.config
    assert (config.width, config.layers, config.heads, config.tied) == (512, 2, 8, False)


def test_two_processes_resume_run_of_one(data, tmp_path):
    flags = *toy.PREDICTOR_FLAGS, "--max-tokens=128"
    first = run_fairseq_train(data, tmp_path, *flags, "--max-update=2")
    distributed = "--distributed-world-size=2", "--bf16", "--max-update=16"
    second = run_fairseq_train(data, tmp_path, *flags, *distributed)
    assert "training on 2 devices" in second
    assert re.search(r"Loaded checkpoint .* @ 2 updates", second)
    assert "num_updates 16" in second  # so --max-update replaced the default --max-epoch
    losses = [float(re.findall(r"subset \| loss ([\d.]+)", log)[-1]) for log in (first, second)]
    assert losses[1] < losses[0]


def test_resuming_with_different_vocabulary_is_rejected(default_checkpoint, tmp_path):
    flags = "--restore-file", default_checkpoint
    log = run_fairseq_train(prepare_data(tmp_path, 100), tmp_path / "run", *flags, check=False)
    assert "the checkpoint has a different vocabulary" in log.splitlines()[-1]


def test_fine_tuning_keeps_sentence_keys_of_earlier_runs(data, default_checkpoint, tmp_path):
    copy = shutil.copytree(data, tmp_path / "data")
    np.save(copy / "seen.npy", np.array([7]))
    flags = "--finetune-from-model", default_checkpoint, "--max-update=1", "--max-tokens=64"
    run_fairseq_train(copy, tmp_path, *flags)
    seen_keys = read_fairseq_checkpoint(tmp_path / "checkpoint_last.pt")["task_state"]["seen"]
    assert set(seen_keys.tolist()) == {7, *np.load(data / "seen.npy")}
