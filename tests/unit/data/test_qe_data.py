import csv
import tarfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from comet_sauqe.data.examples import Example
from comet_sauqe.data.labels import LabelScale
from comet_sauqe.data.qe_data import read_corpus
from comet_sauqe.errors import SauqeError
from comet_sauqe.training.data import load_training_data
from comet_sauqe.training.settings import RegressorSettings

ROWS = [Example("I love Beijing", "我爱 南京", 0.5, "我爱 北京"), Example("NA", "无", 0.0, "无")]
cells = st.text(st.characters(codec="utf-8", exclude_characters="\r\0\ufeff"))


@pytest.fixture
def write_set(write):
    def write_set(prefix, source, translation):
        write(f"{prefix}.{translation}", [row.mt for row in ROWS])
        write(f"{prefix}.pe", [row.pe for row in ROWS])
        write(f"{prefix}.hter", [row.label for row in ROWS])
        return write(f"{prefix}.{source}", [row.src for row in ROWS])

    return write_set


@pytest.mark.parametrize("path", ["ccmt", "ccmt/dev", "ccmt/dev.source", "ccmt/dev.hter"])
def test_ccmt_layout(write_set, write, tmp_path, path):
    write_set("ccmt/dev", "source", "target")
    write("ccmt/train.source", ["another set"])
    assert read_corpus(tmp_path / path, "dev").rows == ROWS


def test_mlqe_pe_directory_and_archive(write_set, write, tmp_path):
    directory = write_set("en-zh-test20/test20", "src", "mt").parent
    write("en-zh-test20/._test20.src", b"\0 macOS leaves these in archives")
    with tarfile.open(tmp_path / "set.tar.gz", "w:gz") as archive:
        archive.add(directory, directory.name)
    assert read_corpus(directory, "dev").rows == ROWS
    assert read_corpus(tmp_path / "set.tar.gz", "dev").rows == ROWS


@given(st.lists(st.builds(Example, cells, cells, st.floats(0, 1)), min_size=1), st.booleans())
def test_csv_round_trip(tmp_path_factory, rows, bom):
    path = tmp_path_factory.getbasetemp() / "rows.csv"
    with path.open("w", encoding="utf-8-sig" if bom else "utf-8", newline="") as stream:
        table = [["MT", "src", "hter"], *([row.mt, row.src, row.label] for row in rows)]
        csv.writer(stream).writerows(table)
    assert read_corpus(path, "train").rows == rows


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('src,mt,hter\n"a\nb",c,0.1\na,b,high\n', "line 4: 'high' is not a number"),
        ("src,mt,score\na,b,nan\n", "line 2: 'nan' is not a number"),
        ("src,mt,hter\na,b,\n", "line 2: '' is not a number"),
        ("src,mt,hter\na,b,35\n", "line 2: HTER is a fraction"),
        ("src,mt,hter\na,b,0,5\n", "line 2: 4 cells"),
        ('src,mt,hter\n"a,b,0.5\n', "not valid CSV"),
        ("one,two,hter\na,b,0\n", "no header names the columns src and mt"),
        ("src,mt\na,b\n", "has no hter, score or pe column"),
        ("src,mt,pe\na,b,\n", "line 2: no post-edit"),
        ("src,mt,hter\n", "has no rows"),
        ("", "is empty"),
    ],
)
def test_bad_csv(write, content, message):
    with pytest.raises(SauqeError, match=rf"data\.csv.*{message}"):
        read_corpus(write("data.csv", content), "train")


def test_bad_directories(write_set, write, tmp_path):
    with pytest.raises(SauqeError, match=r"nowhere does not exist.*CCMT.*mlqe-pe"):
        read_corpus(tmp_path / "nowhere", "train")
    write_set("train", "source", "target")
    write("train.hter", ["0.1", "n/a"])
    with pytest.raises(SauqeError, match=r"train\.hter, line 2: 'n/a' is not a number"):
        read_corpus(tmp_path, "train")
    write("train.hter", ["0.1"])
    with pytest.raises(SauqeError, match=r"has 2 lines but .*train\.hter has 1"):
        read_corpus(tmp_path, "train")


def load_paths(train, dev, **settings):
    return load_training_data(RegressorSettings(str(train), str(dev), **settings))


def test_a_score_column_must_say_which_way_is_better(write):
    path = write("da.csv", "src,mt,score\na,b,20\nc,d,90\n")
    with pytest.raises(SauqeError, match="set higher_is_better"):
        load_paths(path, path)
    assert load_paths(path, path, higher_is_better=True).labels == LabelScale("score", None, 90, 20)
    assert load_paths(path, path, higher_is_better=False).labels == LabelScale(
        "score", None, 20, 90
    )


def test_chinese_units_are_not_mixed(write_set):
    words, characters = write_set("a/train", "src", "mt"), write_set("b/dev", "source", "target")
    assert load_paths(words, words).labels.chinese_unit == "word"
    with pytest.raises(SauqeError, match="Set chinese_unit"):
        load_paths(words, characters)
    assert load_paths(words, characters, chinese_unit="char").train[0].label == 1 / 4


def test_relabelling_refuses_a_line_too_long_to_align(write_set, write):
    words = write_set("train", "src", "mt")
    write("train.pe", ["北京", "字" * 1001])
    with pytest.raises(SauqeError, match="train, line 2: 1,001 tokens"):
        load_paths(words, words, chinese_unit="char")
