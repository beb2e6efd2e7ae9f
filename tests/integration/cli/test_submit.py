import json
from zipfile import ZipFile

import pytest

from comet_sauqe.io.lines import read_lines
from tests.commands import call_command, get_error_message

TEST_SETS = {
    "zh-en": (["日月", "水火"], ["sun moon <EOS>", "water zork <EOS>"]),
    "de-en": (["山"], ["hill <EOS>"]),
}


@pytest.fixture
def command(write, tmp_path, models):
    flags = ["--method=m", "--model", models["ensemble"], "-o", tmp_path / "out"]
    for pair, (src, mt) in TEST_SETS.items():
        flags += ["--pair", pair, "-s", write(f"{pair}.src", src), "-t", write(f"{pair}.mt", mt)]
    return "sauqe", "submit", *flags


def test_the_2023_layout_has_a_zip_for_each_task(command, write, tmp_path, models):
    call_command(*command, "--layout=2023", "--team=Team A", "--description=One\ntwo.")
    rows = {}
    for task in "sentences", "words":
        with ZipFile(tmp_path / f"out/{task}.zip") as archive:
            assert sorted(archive.namelist()) == ["metadata.txt", "predictions.txt"]
            assert archive.read("metadata.txt") == b"Team A\nOne two.\n"
            lines = archive.read("predictions.txt").decode().splitlines()
        assert int(lines[0]) > int(lines[1]) > int(lines[2]) == 2
        rows[task] = [line.split("\t") for line in lines[3:]]
    assert [(row[0], row[2]) for row in rows["sentences"]] == [
        ("zh-en", "0"),
        ("zh-en", "1"),
        ("de-en", "0"),
    ]
    assert len(rows["words"]) == 8
    assert rows["words"][-1] == ["de-en", "m", "MT", "0", "1", "<EOS>", "OK"]

    files = "-s", tmp_path / "zh-en.src", "-t", write("mt", ["sun moon", "water zork"])
    gold = write(
        "gold.jsonl", call_command("sauqe", "score", *files, "--model", models["ensemble"]).stdout
    )
    evaluate = "sauqe", "evaluate", "--pred", tmp_path / "out/sentences/predictions.txt", "--gold"
    assert "zh-en, de-en; select one with --pair" in get_error_message(*evaluate, gold)
    report = json.loads(
        call_command(*evaluate, gold, "--pair=zh-en", "--format=json", "--resamples=5").stdout
    )
    assert report["read_as"] == "1 - score" and report["mae"] < 0.005


def test_the_2021_layout_has_every_pair_in_each_file(command, tmp_path):
    call_command(*command)
    assert len(read_lines(tmp_path / "out/predictions.txt")) == 2 + 3
    for name in "", "_mt", "_gaps", "_src":
        lines = read_lines(tmp_path / f"out/predictions{name}.txt")
        assert {line.split("\t")[0] for line in lines[2:]} == TEST_SETS.keys()


def test_pairs_and_files_must_correspond(command, tmp_path):
    assert "there are 3 pairs, 2 sources" in get_error_message(*command, "--pair=en-de")
    files = "-s", tmp_path / "de-en.src", "-t", tmp_path / "de-en.mt"
    assert "de-en is given twice" in get_error_message(*command, "--pair=de-en", *files)
    assert not (tmp_path / "out").exists()
