"""The optional inputs and training flags of `sauqe quest`."""

import unicodedata

import numpy as np
import pytest

from comet_sauqe.models.registry import load_model
from tests.commands import call_command, get_error_message


def run_quest(*arguments):
    return call_command("sauqe", "quest", *arguments).stdout.splitlines()


@pytest.fixture
def text_flags(write):
    return "-s", write("s", ["the cats"]), "-t", write("t", ["los gatos cafés"])


@pytest.fixture
def resource_command(text_flags, write, tmp_path):
    """`sauqe quest resources` with a lexical table, some of which is in NFD."""
    entries = ["the los 0.6", "the las 0.3", "cats gatos 0.9", "cats cafés 0.4"]
    table = write("lexicon", [unicodedata.normalize("NFD", entry) for entry in entries])
    flags = "--pair=en-es", "--pipelines", "none", "none", "--lexical-table", table
    return "resources", *text_flags, *flags, "-o", tmp_path / "resources"


def test_a_lexical_table_replaces_the_trained_one(resource_command, text_flags, tmp_path):
    run_quest(*resource_command)
    features = "features", *text_flags, "--resources", tmp_path / "resources", "--set"
    assert run_quest(*features, "translations_above_0.2", "translations_above_0.5")[1] == "2\t1"
    sources = [row.split("\t")[2] for row in run_quest(*features, "source_word")[1:]]
    assert sources == ["B-the", "B-cats", "I-cats"]


def write_wordnet(write):
    """Write NLTK data with two senses of "cat", one of which Spanish has as "gatos"."""
    license_line = "  1 WordNet 3.0 Copyright 2006 by Princeton University.\n"
    synset = "{:08d} 00 n 01 cat 0 000 | a sense\n"
    offsets = [0, len(synset.format(0))]
    files = {
        **{
            name: ""
            for pos in ("noun", "verb", "adj", "adv")
            for name in (f"index.{pos}", f"data.{pos}", f"{pos}.exc")
        },
        "lexnames": "00\tnoun.animal\t1\n",
        "index.sense": "",
        "data.adj": license_line,
        "data.noun": "".join(map(synset.format, offsets)),
        "index.noun": "cat n 2 0 2 0 {:08d} {:08d}\n".format(*offsets),
    }
    for name, content in files.items():
        write(f"nltk_data/corpora/wordnet/{name}", content)
    lemma = f"{offsets[1]:08d}-n\tspa:lemma\tgatos"
    return write("nltk_data/corpora/omw-1.4/mcr/wn-data-spa.tab", [lemma]).parents[3]


def test_wordnet_gives_the_sense_counts(resource_command, text_flags, write, tmp_path, monkeypatch):
    monkeypatch.setattr("nltk.data.path", [])
    assert "lacks corpora/wordnet" in get_error_message(
        "sauqe", "quest", *resource_command, "--wordnet", tmp_path
    )
    run_quest(*resource_command, "--wordnet", write_wordnet(write))
    flags = "--resources", tmp_path / "resources", "--set", "senses", "source_senses"
    rows = [row.split("\t")[2:] for row in run_quest("features", *text_flags, *flags)[1:]]
    assert rows == [["0", "0"], ["1", "2"], ["0", "2"]]


def test_a_word_may_occur_in_any_pseudo_reference(text_flags, write):
    command = "features", *text_flags, "--set=in_pseudo_reference", "--pseudo-references"
    references = write("a", ["los perros"]), write("b", ["unos cafe\u0301s"])
    assert [row[-1] for row in run_quest(*command, *references)[1:]] == ["1", "0", "1"]
    assert "has 2" in get_error_message("sauqe", "quest", *command, write("long", ["a", "b"]))


def test_measure_selects_the_threshold(write, tmp_path):
    """Tagging the word b, which is BAD in 45% of its rows, raises F1 and lowers MCC."""
    rng = np.random.default_rng(0)
    words = rng.choice(list("abc"), 900)
    is_bad = rng.random(900) < np.select([words == "a", words == "b"], [0.15, 0.45], 0.95)
    flags = (
        *("-s", write("s", list(range(900))), "-t", write("t", list(words)), "--set=word"),
        *("--labels", write("tags", list(np.where(is_bad, "BAD", "OK"))), "--no-search"),
    )
    tags = {}
    for measure in "mcc", "f1":
        run_quest("train", *flags, "--measure", measure, "-o", tmp_path / measure)
        abc = write("abc", list("abc"))
        tags[measure] = run_quest("predict", "-s", abc, "-t", abc, "--model", tmp_path / measure)
    assert tags == {"mcc": ["OK", "OK", "BAD"], "f1": ["OK", "BAD", "BAD"]}


@pytest.mark.parametrize("method", ["randomised-lasso", "extra-trees"])
def test_select_drops_uninformative_features(method, write, tmp_path):
    x = np.random.default_rng(0).normal(size=(60, 4))
    columns = write("x.csv", ["a,b,c,d", *(",".join(map(str, row)) for row in x)])
    flags = "--columns", columns, "--labels", write("y", list(x[:, 2])), "--learner=lasso"
    output = "--labels-are=higher-is-better", "-o", tmp_path / "model"
    rows = run_quest("train", *flags, *output, "--select", method)[1:]
    assert [row.split("\t")[0] for row in rows] == ["column c"]
    assert load_model(tmp_path / "model").estimator.arrays["selected"].tolist() == [2]
