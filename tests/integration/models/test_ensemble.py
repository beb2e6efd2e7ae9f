import shutil
from dataclasses import replace

import numpy as np
import pytest

from comet_sauqe.data.labels import LabelScale
from comet_sauqe.errors import SauqeError
from comet_sauqe.inference.engine import InferenceEngine
from comet_sauqe.models.ensemble import Ensemble
from comet_sauqe.models.registry import load_model
from comet_sauqe.training.ensembling import DevPredictions, fit_weights
from tests import toy
from tests.commands import call_command, get_error_message

PAIRS = [(source, mt) for source, mt, *_ in toy.generate_rows(10, "ensemble")]


@pytest.fixture
def members(models, tmp_path, monkeypatch):
    monkeypatch.setenv("SAUQE_HOME", str(tmp_path / "home"))
    return [shutil.copytree(models[name], tmp_path / name) for name in ("regressor", "estimator")]


def predict_hters(name):
    return np.array(
        [e.hter for e in InferenceEngine(load_model(name), "fp32").estimate_pairs(PAIRS)]
    )


def test_fitting_finds_the_mixture_and_ignores_a_harmful_member():
    a, b, noise = np.random.default_rng(0).normal(size=(3, 500))
    gold = 0.7 * a + 0.3 * b
    dev = DevPredictions(np.array([a, b, noise - gold]), gold)
    assert fit_weights([dev]) == pytest.approx([0.7, 0.3, 0], abs=0.002)


def test_given_weights_and_a_directory_that_outlives_its_members(members):
    call_command("sauqe", "ensemble", *members, "--weights", "7:3", "--name", "paper")
    expected = 0.7 * predict_hters(members[0]) + 0.3 * predict_hters(members[1])
    for member in members:
        shutil.rmtree(member)
    assert predict_hters("paper") == pytest.approx(expected)


def test_fitted_weights_do_no_worse_than_any_member(members, models, qe_data):
    three = *members, models["ensemble"]
    table = call_command("sauqe", "ensemble", *three, "--dev", qe_data, "--name", "fitted").stdout
    pearsons = [float(line.split()[-1]) for line in table.splitlines()[1:]]
    assert len(pearsons) == 4 and pearsons[-1] == max(pearsons)
    dev = [(source, mt, float(hter)) for source, mt, _, hter in toy.generate_rows(60, "dev")]
    predicted = [
        e.hter for e in InferenceEngine(load_model("fitted")).estimate_pairs(row[:2] for row in dev)
    ]
    measured = np.corrcoef(predicted, [row[2] for row in dev])[0, 1]
    assert measured == pytest.approx(pearsons[-1], abs=1e-4)


def test_names(members, tmp_path):
    ensemble = "sauqe", "ensemble", *members, "--weights", "1", "0", "--name"
    call_command(*ensemble, "mine")
    assert "--replace" in get_error_message(*ensemble, "mine")
    assert "--replace" in get_error_message(*ensemble, "sau-ensemble")
    assert "cannot be a model's name" in get_error_message(*ensemble, "../escape")
    call_command(
        "sauqe", "ensemble", "mine", members[1], "--weights=1:1", "--name=mine", "--replace"
    )
    call_command(*ensemble, "sau-ensemble", "--replace")
    assert predict_hters("sau-ensemble") == pytest.approx(predict_hters(members[0]))
    listed = [line.split("\t") for line in call_command("sauqe", "models").stdout.splitlines()]
    assert [row[:2] for row in listed] == [
        ["sau-ensemble", "saved, hiding the built-in one"],
        ["sau-base", "built-in"],
        ["sau-fast", "built-in"],
        ["mine", "saved"],
    ]
    assert listed[-1][2] == str(tmp_path / "home/models/mine")


@pytest.mark.parametrize("weights", ["1", "1:x", "1:-1", "0:0"])
def test_bad_weights(members, weights):
    assert "weights" in get_error_message(
        "sauqe", "ensemble", *members, "--name=x", f"--weights={weights}"
    )


@pytest.mark.parametrize("change", [{"chinese_unit": "word"}, {"kind": "score"}])
def test_members_must_share_their_kind_of_label(members, change):
    first, second = map(load_model, members)
    first.labels = LabelScale(chinese_unit="char")
    second.labels = replace(first.labels, **change)
    with pytest.raises(SauqeError, match=r"member 1 predicts HTER \(Chinese in characters\) but"):
        Ensemble([first, second], [1, 1])
