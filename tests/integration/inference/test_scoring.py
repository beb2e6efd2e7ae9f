"""What holds for every model's scores."""

import json
from itertools import chain

import pytest
from hypothesis import given
from hypothesis import strategies as st

from comet_sauqe.inference.engine import InferenceEngine
from comet_sauqe.inference.threads import use_torch_threads
from comet_sauqe.models.batching import TokenPair, batch_by_length, batch_evenly
from comet_sauqe.models.registry import load_model
from tests import toy
from tests.commands import ROOT, call_command, get_error_message, run_command

PAIRS = [(source, mt) for source, mt, *_ in toy.generate_rows(200, "scoring")]
sides = st.integers(0, 60).map(lambda length: list(range(length)))


@pytest.fixture(params=["regressor", "estimator", "ensemble"])
def model(request, models):
    return load_model(models[request.param])


def predict_hters(model, pairs, precision="auto"):
    return [estimate.hter for estimate in InferenceEngine(model, precision).estimate_pairs(pairs)]


@given(sides, sides, st.integers(2, 40))
def test_windows_fit_and_lose_nothing(source, target, limit):
    windows = TokenPair(source, target).split_windows(limit)
    assert all(len(window) <= limit for window in windows)
    assert list(chain(*(window.source for window in windows))) == source
    assert list(chain(*(window.target for window in windows))) == target
    assert (len(windows) == 1) == (len(source) + len(target) <= limit)


@given(sides, sides, st.integers(2, 40))
def test_truncation_takes_from_the_longer_side(source, target, limit):
    cut = TokenPair(list(source), list(target)).truncate_to(limit)
    while len(source) + len(target) > limit:
        (source if len(source) > len(target) else target).pop()
    assert (cut.source, cut.target) == (source, target)


@given(st.lists(st.integers(0, 50)), st.integers(1, 100))
def test_batches_hold_each_row_once_within_the_budget(lengths, budget):
    batches = list(batch_by_length(lengths, budget))
    assert sorted(chain(*batches)) == list(range(len(lengths)))
    assert all(len(b) == 1 or len(b) * max(lengths[i] for i in b) <= budget for b in batches)


@given(st.lists(st.integers(1, 50), min_size=1), st.integers(1, 8))
def test_even_batches_differ_by_at_most_one_row(lengths, batch_count):
    batches = batch_evenly(lengths, batch_count)
    totals = [sum(lengths[index] for index in batch) for batch in batches]
    assert sorted(chain(*batches)) == list(range(len(lengths)))
    assert len(batches) == min(batch_count, len(lengths))
    assert max(totals) - min(totals) <= max(lengths)


@pytest.mark.parametrize(
    ("precision", "tolerance"), [("fp32", 1e-5), ("bf16", 0.005), ("auto", 0.005)]
)
def test_a_score_depends_on_its_row_alone(model, precision, tolerance):
    with use_torch_threads(2):
        together = predict_hters(model, PAIRS[::-1], precision=precision)[::-1]
    engine = InferenceEngine(model, precision)
    alone = [engine.estimate_pairs([pair])[0].hter for pair in PAIRS[:20]]
    assert alone == pytest.approx(together[:20], abs=tolerance)


def test_empty_sides(model):
    assert predict_hters(model, [("日", ""), ("", "sun"), ("", ""), (" ", "\t"), ("日", " ")]) == [
        1,
        1,
        0,
        0,
        1,
    ]
    assert predict_hters(model, []) == []


def test_spaces_in_chinese_change_nothing(model):
    source, mt = PAIRS[0]
    assert predict_hters(model, [(" ".join(source), mt)]) == predict_hters(model, [(source, mt)])


def test_the_end_of_a_long_pair_counts(model):
    source, right = "".join(toy.LEXICON) * 200, toy.ENGLISH * 200
    corrupted = right[:1500] + ["zork"] * 500
    good, bad = predict_hters(model, [(source, " ".join(right)), (source, " ".join(corrupted))])
    assert bad > good + 0.03


def test_words_point_into_the_users_own_text(models, write):
    translations = ["  sun\u00a0zork\ufeff  water fire, 山 木", "", "sun", "sun zork " * 100]
    files = (
        "-s",
        write("s", ["日月水火山木", "日", "", "日月" * 100]),
        "-t",
        write("t", translations),
    )
    output = call_command("sauqe", "score", *files, "--model", models["ensemble"], "--words").stdout
    rows = [json.loads(line) for line in output.split("\n")[:-1]]
    for mt, row in zip(translations, rows, strict=True):
        assert row["score"] == 1 - row["hter"]
        assert all(mt[word["start"] : word["end"]] == word["text"] for word in row["words"])
    tags = [[word["tag"] for word in row["words"]] for row in rows]
    assert tags[0][:4] == ["OK", "BAD", "OK", "OK"]
    assert tags[1:] == [[], ["BAD"], ["OK", "BAD"] * 100]


def test_the_command_signs_its_scores_unless_quiet(models, write):
    score = "sauqe", "score", "-s", write("s", ["日"]), "-t", write("t", ["sun"]), "--model=toy"
    signed, quiet = (
        call_command(*score, "--precision=fp32"),
        run_command(*score, "--precision=fp32", "--quiet"),
    )
    assert f"model:toy|hash:{load_model('toy').digest}|precision:fp32" in signed.stderr
    assert (quiet.stdout, quiet.stderr) == (signed.stdout, "")
    plain = call_command(*score, "--precision=fp32", "--format=hter").stdout
    assert float(plain) == pytest.approx(json.loads(quiet.stdout)["hter"], abs=1e-6)


def test_refusals(models, write, tmp_path):
    score = "sauqe", "score", "-s", write("s", ["日"]), "-t"
    assert "has 1 lines but" in get_error_message(*score, write("two", ["a", "b"]))
    assert "No such file" in get_error_message(*score, tmp_path / "missing")
    assert "known name (sau-ensemble, sau-base" in get_error_message(
        *score, write("t", ["a"]), "--model=tyo"
    )
    estimator = "--model", ROOT / "tests/fixtures/format-1/model/members/1", "--words"
    assert "does not tag words" in get_error_message(*score, write("t", ["a"]), *estimator)
