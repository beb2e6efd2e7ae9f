"""Word, gap and source tags: their files, their training, their output and their evaluation."""

import json
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sacrebleu.metrics.lib_ter import BeamEditDistance, translation_edit_rate
from sklearn.metrics import f1_score, matthews_corrcoef

from comet_sauqe.data.examples import Example
from comet_sauqe.data.labels import LabelScale
from comet_sauqe.data.qe_data import read_corpus
from comet_sauqe.inference.engine import InferenceEngine
from comet_sauqe.models.registry import load_model
from comet_sauqe.text.edits import _align_tokens, compute_hter
from comet_sauqe.text.segmentation import normalize_text
from comet_sauqe.text.tags import (
    TAG_KINDS,
    format_tag_line,
    interleave_tags,
    parse_tags,
    project_tag_values,
)
from comet_sauqe.training import true_tags
from comet_sauqe.training.data import TrainingData, load_training_data
from comet_sauqe.training.recipes import build_recipe
from comet_sauqe.training.settings import RegressorSettings
from tests import toy
from tests.commands import call_command, get_error_message

SOURCE, MT = "日月水火山木", "sun moon zork fire blip tree"
numbers = st.lists(st.integers(0, 4), max_size=14)


@given(numbers, numbers.filter(bool))
def test_alignment_and_edit_rate_are_sacrebleus(mt, pe):
    assert _align_tokens(mt, pe) == BeamEditDistance(pe)(mt)[1]
    edits, length = translation_edit_rate(mt, pe)
    assert compute_hter(list(map(str, mt)), list(map(str, pe))) == min(1, edits / length)


@given(st.text(max_size=30), st.data())
def test_a_line_of_tags_is_read_back_for_any_text(text, data):
    count = len(text.split())
    words, gaps = (
        data.draw(st.lists(st.booleans(), min_size=n, max_size=n)) for n in (count, count + 1)
    )
    tags = parse_tags(format_tag_line(interleave_tags(gaps, words)), ("gaps", "words"), text, "")
    assert (tags["words"].bad, tags["gaps"].bad) == (words, gaps)
    assert [normalize_text(text)[a:b] for a, b in tags["words"].spans] == list(
        map(normalize_text, text.split())
    )


def test_projecting_between_two_divisions():
    fine, coarse = [(0, 1), (1, 2), (2, 3), (4, 6)], [(0, 2), (2, 3), (4, 5), (5, 6)]
    assert project_tag_values("words", [1, 0, 1, 0.2], fine, coarse) == [0.5, 1, 0.2, 0.2]
    assert project_tag_values("gaps", [0.1, 0.2, 0.3, 0.4, 0.5], fine, coarse) == [
        0.1,
        0.3,
        0.4,
        0,
        0.5,
    ]


@pytest.mark.parametrize(
    ("tags", "message"),
    [("OK BAD OK", "3 tags, but 2 space-separated tokens need 5"), ("OK bad", "'bad' is neither")],
)
def test_a_tag_file_that_does_not_fit_is_refused(write, tags, message):
    for ending, line in {"src": "a", "mt": "b c", "hter": "0", "tags": tags}.items():
        path = write(f"train.{ending}", [line])
    with pytest.raises(Exception, match=f"train.tags, line 1: {message}"):
        read_corpus(path, "train")


def test_tags_are_derived_from_post_edits_and_never_replace_given_ones(monkeypatch):
    monkeypatch.setattr(true_tags, "MIN_SOURCES_TO_ALIGN", 100)
    given = parse_tags("BAD BAD", ["words"], "sun moon", "")
    rows = [
        Example("日月水", "sun water", 0.3, "sun moon water"),
        Example("日月", "sun moon", 0, "sun moon", given),
    ]
    rows += [Example("日", "sun", 0)] + [
        Example(s, mt, 0, pe) for s, mt, pe, _ in toy.generate_rows(200, "tags")
    ]
    first, second, third, *_ = true_tags.add_derived_tags(
        TrainingData(rows, [], LabelScale()), TAG_KINDS
    ).train
    assert [first.tags[kind].bad for kind in TAG_KINDS] == [[0, 0], [0, 1, 0], [0, 1, 0]]
    assert second.tags["words"] == given["words"] and not third.tags


@pytest.mark.parametrize("name", ["regressor", "estimator", "ensemble"])
def test_every_model_gives_each_kind_at_its_offset_however_long_the_pair(models, name):
    model = load_model(models[name])
    pairs = [(SOURCE, f" {MT}!"), (SOURCE * 60, f"{MT} " * 60), (SOURCE, ""), ("", "sun")]
    for (src, mt), estimate in zip(
        pairs, InferenceEngine(model).estimate_pairs(pairs, words=True), strict=True
    ):
        assert "".join(w.text for w in estimate.source_words) == src
        assert all(mt[w.start : w.end] == w.text for w in estimate.words)
        assert [gap.start for gap in estimate.gaps[1:]] == [word.end for word in estimate.words]
    assert InferenceEngine(model).estimate_pairs([pairs[2]], words=True)[0].gaps[0].tag == "BAD"
    alone, together = (
        InferenceEngine(model, "fp32").estimate_pairs(p, words=True)[0] for p in (pairs[:1], pairs)
    )
    for kind in TAG_KINDS:
        assert [w.p_bad for w in getattr(alone, kind)] == pytest.approx(
            [w.p_bad for w in getattr(together, kind)], abs=1e-5
        )


@pytest.mark.parametrize("name", ["regressor", "estimator"])
def test_words_are_learnt_and_evaluated_alike_through_json_and_a_submission(
    models, qe_data, tmp_path, name
):
    files = "-s", qe_data / "dev.source", "-t", qe_data / "dev.target"
    call_command(
        "sauqe", "score", *files, "--words", "--model", models[name], "-o", tmp_path / "s.jsonl"
    )
    call_command(
        "sauqe",
        "submit",
        *files,
        "--pair=zh-en",
        "--method=m",
        "--model",
        models[name],
        "-o",
        tmp_path / "wmt",
    )

    def run_evaluate(gold, *predictions):
        command = (
            "sauqe",
            "evaluate",
            *files,
            "--format=json",
            "--resamples=20",
            "--gold",
            qe_data / gold,
        )
        return json.loads(
            call_command(*command, "--pred", tmp_path / "s.jsonl", *predictions).stdout
        )

    words = run_evaluate("dev.word_tags", tmp_path / "wmt/predictions_mt.txt")["words"]
    assert words["mcc"] > 0.8 and words["others"][0]["mcc"] == words["mcc"]
    source = run_evaluate("dev.source_tags", tmp_path / "wmt/predictions_src.txt")["source_words"]
    assert source["others"][0]["f1_bad"] == source["f1_bad"]
    scores = run_evaluate("dev.hter", tmp_path / "wmt/predictions.txt")
    assert scores["others"][0]["mae"] == pytest.approx(scores["mae"], abs=1e-6)
    first_word = (qe_data / "dev.target").read_text().split()[0]
    assert (
        (tmp_path / "wmt/predictions_mt.txt")
        .read_text()
        .splitlines()[2]
        .startswith(f"zh-en\tm\tMT\t0\t0\t{first_word}\t")
    )


def test_tag_metrics_are_scikit_learns(write):
    gold, predicted = ["OK BAD OK OK BAD", "BAD BAD OK"], ["OK BAD BAD BAD OK", "BAD BAD OK"]
    files = (
        "--gold",
        write("g.tags", gold),
        "--pred",
        write("p", predicted),
        "-t",
        write("t", ["a b", "c"]),
    )
    report = json.loads(call_command("sauqe", "evaluate", *files, "--format=json").stdout)
    assert list(report) == ["words", "gaps", "words_and_gaps"]
    tags = " ".join(gold).split(), " ".join(predicted).split()
    bad, ok = (f1_score(*tags, pos_label=label) for label in ("BAD", "OK"))
    found = [report["words_and_gaps"][name] for name in ("mcc", "f1_bad", "f1_ok", "f1_mult")]
    assert found == pytest.approx([matthews_corrcoef(*tags), bad, ok, bad * ok])
    assert report["words"]["f1_bad"] == pytest.approx(0.8)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["OK"], "p, line 1: 1 tags"),
        (['{"hter": 0.1}'], "use --words"),
        (['{"words": [{"text": "x", "start": 0, "end": 1, "tag": "OK"}]}'], "another text"),
        (['{"words": [1]}'], "p, line 1: not the output"),
        (["en-de\tm\tMT\t0\t1\tb\tOK"], "word 0 is missing"),
        (["en-de\tm\tMT\t0\t0\ta\tOK"], "segment 0 has 1 tags"),
        (["en-de\tm\tMT\t0\t0\ta\tOK"] * 2, "line 2: '0' is not a number, or has come before"),
    ],
)
def test_predicted_tags_that_do_not_fit_are_refused(write, lines, message):
    files = "--gold", write("g.word_tags", ["OK BAD"]), "--pred", write("p", lines)
    assert message in get_error_message("sauqe", "evaluate", *files, "-t", write("t", ["a b"]))
    assert "with -t" in get_error_message("sauqe", "evaluate", *files)


def test_a_last_translation_that_is_empty_has_a_gap_and_blank_lines_after_it_do_not(write):
    tags = write("g.tags", ["OK BAD OK", "BAD"])
    files = "--gold", tags, "--pred", tags, "-t", write("t", ["a", "", ""])
    report = call_command(
        "sauqe", "evaluate", *files, "-s", write("s", ["x", "y", ""]), "--format=json"
    )
    assert json.loads(report.stdout)["gaps"]["mcc"] == 1


def test_comet_gets_error_spans(models, write, tmp_path):
    from comet import download_model, load_from_checkpoint

    files = "-s", write("s", [SOURCE]), "-t", write("t", ["sun zork  blip fire hill quux"])
    call_command("comet-score", *files, "--model", models["regressor"], "--to_json", tmp_path / "o")
    ((row,),) = json.loads((tmp_path / "o").read_bytes()).values()
    assert [(e["text"], e["start"], e["end"]) for e in row["errors"]] == [
        ("zork  blip", 4, 14),
        ("quux", 25, 29),
    ]
    model = load_from_checkpoint(download_model(str(models["regressor"])))
    assert model.predict([row]).metadata.error_spans == [row["errors"]]


def test_new_heads_start_at_the_rate_of_their_tags(encoder, qe_data):
    settings = RegressorSettings(str(qe_data), word_weight=1, pretrained_model=str(encoder))
    recipe = build_recipe(settings, load_training_data(settings), None)
    (estimate,) = InferenceEngine(recipe.model, "fp32").estimate_pairs([(SOURCE, MT)], words=True)
    rate = np.concatenate([example.bad["words"] for example in recipe.examples]).mean()
    assert [word.p_bad for word in estimate.words] == pytest.approx([rate] * 6, abs=1e-5)
    assert max(gap.p_bad for gap in estimate.gaps) < 0.1


def test_the_edit_rate_is_averaged_with_the_sentence_head(models, tmp_path):
    directory = shutil.copytree(models["regressor"], tmp_path / "model")
    settings = (directory / "hparams.yaml").read_text()
    (directory / "hparams.yaml").write_text(
        settings.replace("edit_rate_share: 0.0", "edit_rate_share: 0.25")
    )
    head, mixed = (
        InferenceEngine(load_model(f), "fp32").estimate_pairs(
            [(SOURCE, MT), ("日", "sun")], words=True
        )[0]
        for f in (models["regressor"], directory)
    )
    rate = sum(word.p_bad for word in head.words + head.gaps) / 6  # each word is one subword
    assert mixed.hter == pytest.approx(0.75 * head.hter + 0.25 * rate, abs=1e-5)
