"""`sauqe calibrate`: the scale, the intervals and the threshold for skipping review."""

import csv
import json
import re
from dataclasses import replace

import numpy as np
import pytest

import comet_sauqe
from comet_sauqe.data.labels import LabelScale
from comet_sauqe.models.registry import load_model
from comet_sauqe.training.calibration import (
    CONFIDENCE,
    find_skip_threshold,
    fit_calibration,
    suggest_skip_settings,
)
from tests import toy
from tests.commands import call_command, get_error_message


def generate_sample(rng, count):
    """Return predictions that are too high, and labels whose noise grows with them."""
    predicted = rng.random(count)
    return predicted, np.clip(0.5 * predicted + rng.normal(0, 0.03 + 0.2 * predicted) - 0.05, 0, 1)


@pytest.mark.parametrize("coverage", [0.9, 0.7])
def test_intervals_cover_new_rows_as_often_as_they_claim(coverage):
    rng, covered = np.random.default_rng(0), []
    for _ in range(30):
        fitted = fit_calibration(*generate_sample(rng, 300), list(map(str, range(300))), coverage)
        predicted, true = generate_sample(rng, 500)
        hter = list(map(fitted.rescale, predicted))
        low, high = np.array(list(map(fitted.compute_interval, hter))).T
        covered.append(np.mean((low <= true) & (true <= high)))
        assert np.mean(hter) == pytest.approx(true.mean(), abs=0.04)
    assert np.mean(covered) == pytest.approx(coverage, abs=0.02)
    assert fitted.compute_spread(0.4) > 2 * fitted.compute_spread(0)


def test_a_skip_threshold_limits_the_error_rate_on_new_rows():
    rng = np.random.default_rng(0)
    predicted, true = generate_sample(rng, 100_000)
    results = [
        find_skip_threshold(*generate_sample(rng, 400), limit=0.2, allowed=0.1) for _ in range(100)
    ]
    is_within_bound = [(true[predicted <= s.threshold] > 0.2).mean() <= 0.1 for s in results if s]
    assert len(is_within_bound) > 90 and np.mean(is_within_bound) >= CONFIDENCE
    assert find_skip_threshold(predicted[:400], rng.random(400), 0.2, 0.1) is None


def test_segments_that_always_need_review_do_not_count_against_a_threshold():
    predicted, true = np.linspace(0, 1, 400), np.tile([0.0, 1.0], 200)
    assert find_skip_threshold(predicted, true, 0.2, 0.1) is None
    result = find_skip_threshold(predicted, true, 0.2, 0.1, is_eligible=true == 0)
    assert (result.skipped, result.exceeding) == (0.5, 0)
    assert find_skip_threshold(predicted, true, 0.2, 0.1, is_eligible=true > 1) is None


def test_each_suggestion_is_the_smallest_that_qualifies():
    predicted, true = generate_sample(np.random.default_rng(0), 60)
    assert find_skip_threshold(predicted, true, 0.2, 0.1) is None
    advice = suggest_skip_settings(predicted, true, 0.2, 0.1, np.full(60, True))
    assert find_skip_threshold(predicted, true, advice.limit, 0.1)
    assert not find_skip_threshold(predicted, true, advice.limit - 1e-6, 0.1)
    assert find_skip_threshold(predicted, true, 0.2, advice.allowed)
    assert not find_skip_threshold(predicted, true, 0.2, advice.allowed - 1e-6)
    repeats = -(-advice.row_count // 60)
    assert find_skip_threshold(np.tile(predicted, repeats), np.tile(true, repeats), 0.2, 0.1)


@pytest.fixture
def edits(write):
    """Post-edits whose HTER is half that of the toy model's training data."""
    rows = [
        f"{src},{mt},{pe},{float(hter) / 2}" for src, mt, pe, hter in toy.generate_rows(400, "team")
    ]
    return write("edits.csv", ["src,mt,pe,hter", *rows])


def test_a_calibrated_model_is_found_by_name_and_marks_its_results(models, edits, write, tmp_path):
    command = "sauqe", "calibrate", edits, "--model", models["ensemble"], "--name=team"
    assert "can skip review" in call_command(*command, "--limit=0.2", "--replace").stdout
    assert "--replace" in get_error_message(*command)
    rows = [
        json.loads(x)
        for x in call_command("sauqe", "score", edits, "--model=team").stdout.splitlines()
    ]
    true = np.array([float(row["hter"]) for row in csv.DictReader(edits.open())])
    assert np.mean([row["hter"] for row in rows]) == pytest.approx(true.mean(), abs=0.005)
    assert (
        0.87
        < np.mean(
            [r["interval"][0] <= t <= r["interval"][1] for r, t in zip(rows, true, strict=True)]
        )
        < 0.93
    )
    skipped = np.array([row["skip_review"] for row in rows])
    assert skipped.any() and (true[skipped] > 0.2).mean() <= 0.1
    assert load_model("team").digest != load_model(models["ensemble"]).digest

    good = "日月水火山木,sun moon water fire hill tree"
    table = write("job.csv", ["src,mt", good, good.replace(",", "{0},")])
    call_command("sauqe", "score", table, "--model=team", "-o", tmp_path / "scored.csv")
    copy = list(csv.DictReader((tmp_path / "scored.csv").open()))
    assert [row["sauqe_skip_review"] for row in copy] == ["yes", "no"]  # a lost placeholder
    assert " to " in copy[0]["sauqe_interval"]


def test_calibrating_again_starts_from_the_models_own_scale(models, edits):
    first = call_command(
        "sauqe",
        "calibrate",
        edits,
        "--model",
        models["regressor"],
        "--name=once",
        "--limit=0",
        "--allow=0.001",
    )
    assert "No threshold qualifies" in first.stdout
    call_command("sauqe", "calibrate", edits, "--model=once", "--name=twice")
    assert load_model("once").calibration == load_model("twice").calibration


def test_the_printed_advice_works_and_coverage_sets_the_interval(models, edits):
    command = "sauqe", "calibrate", edits, "--model", models["regressor"], "--replace"
    report = call_command(*command, "--name=wide", "--limit=0", "--allow=0.02").stdout
    (flag,) = re.findall(r"One would with (--limit [\d.]*\d)", report)
    report = call_command(
        *command, "--name=narrow", "--allow=0.02", *flag.split(), "--coverage=0.5"
    ).stdout
    assert "can skip review" in report and "A 50% interval" in report
    wide, narrow = (load_model(name).calibration for name in ("wide", "narrow"))
    assert wide.low < narrow.low <= narrow.high < wide.high


@pytest.mark.parametrize(("best", "worst", "limit"), [(100, 0, 80), (0, 25, 5)], ids=["DA", "MQM"])
def test_a_model_of_scores_is_calibrated_on_its_own_scale(
    models, edits, write, tmp_path, best, worst, limit
):
    model = load_model(models["regressor"])
    model.labels = LabelScale("score", best=best, worst=worst)
    model.config = replace(
        model.config,
        label_mean=best + model.config.label_mean * (worst - best),
        label_deviation=model.config.label_deviation * (worst - best),
        edit_rate_share=0,
    )
    model.save(tmp_path / "model")
    command = "sauqe", "calibrate", "--model", tmp_path / "model", "--name=scores", "--replace"
    assert "needs a column named score" in get_error_message(*command, edits)
    rows = [
        (src, mt, best + float(hter) * (worst - best))
        for src, mt, _, hter in toy.generate_rows(400, "team")
    ]
    table = write("scores.csv", ["src,mt,score", *(",".join(map(str, row)) for row in rows)])
    assert (
        "can skip review" in call_command(*command, table, f"--limit={limit}", "--allow=0.2").stdout
    )
    estimates = comet_sauqe.load("scores").score(row[:2] for row in rows)
    true = np.array([row[2] for row in rows])
    assert np.mean([e.value for e in estimates]) == pytest.approx(true.mean(), rel=0.05)
    low, high = np.array([e.interval for e in estimates]).T
    assert np.mean((low <= true) & (true <= high)) > 0.85
    skipped = true[[e.skip_review for e in estimates]]
    assert 0 < len(skipped) < len(true)
    assert np.mean((skipped - limit) * (worst - best) > 0) <= 0.2


def test_rows_that_cannot_calibrate_are_rejected(models, qe_data, write):
    command = "sauqe", "calibrate", "--model", models["regressor"], "--name=never"
    assert "at least 50 rows, and there are 0" in get_error_message(*command, qe_data / "train")
    inverted = [
        f"{src},{mt},{1 - float(hter)}" for src, mt, _, hter in toy.generate_rows(60, "team")
    ]
    assert "do not rise" in get_error_message(*command, write("b.csv", ["src,mt,hter", *inverted]))
    assert "never" not in call_command("sauqe", "models").stdout
