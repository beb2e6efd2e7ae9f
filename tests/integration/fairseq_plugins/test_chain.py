"""The whole system, with tiny models, through the real commands."""

import json

import pytest

from tests.commands import call_command


@pytest.mark.parametrize("name", ["regressor", "estimator", "ensemble"])
def test_each_model_reaches_accuracy_threshold(name, chain, qe_data, write):
    model = "toy-chain" if name == "ensemble" else chain / name / "model"
    files = "-s", qe_data / "dev.source", "-t", qe_data / "dev.target"
    scores = write("scores", call_command("sauqe", "score", *files, "--model", model).stdout)
    gold = "--gold", qe_data / "dev.hter"
    report = json.loads(
        call_command("sauqe", "evaluate", "--pred", scores, *gold, "--format=json").stdout
    )
    assert report["pearson"] > 0.8
    assert report["mae"] < 0.12


def test_second_run_modifies_no_file(chain, run_chain):
    before = {path: path.stat().st_mtime_ns for path in chain.rglob("*")}
    result = run_chain()
    assert {path: path.stat().st_mtime_ns for path in chain.rglob("*")} == before
    assert "pearson" in result.stdout


def test_chain_resumes_from_first_unfinished_step(chain, run_chain):
    modification_time = (chain / "estimator/model/hparams.yaml").stat().st_mtime_ns
    scores = (chain / "dev.json").read_bytes()
    for name in ("estimator.done", "score.done", "dev.json"):
        (chain / name).unlink()
    result = run_chain()
    assert "already finished" in result.stderr
    assert (chain / "estimator/model/hparams.yaml").stat().st_mtime_ns == modification_time
    assert (chain / "dev.json").read_bytes() == scores


def test_changed_arguments_are_rejected(chain, run_chain):
    result = run_chain(check=False, PREPARE="--max-length 5")
    assert result.returncode == 1
    assert "other arguments" in result.stderr
