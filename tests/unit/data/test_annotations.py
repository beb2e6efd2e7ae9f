"""MQM error spans, in each of the three layouts."""

import csv
import json

import pytest

from comet_sauqe.data.qe_data import read_corpus
from comet_sauqe.errors import SauqeError

MT = "Der Hund  schläft nicht."
OFFSET_ROW = f"system\tdoc\t1\trater\tThe cat sleeps.\t{MT}\t4 18\t8 23\tmajor minor"
MARKUP_HEADER = "system\tdoc\tdocSegId\tglobalSegId\trater\tsource\ttarget\tcategory\tseverity"


def format_markup_row(rater, target, severity, category="Accuracy"):
    return f"system\tdoc\t1\t1\t{rater}\tThe cat sleeps.\t{target}\t{category}\t{severity}"


def format_comet_line(**changes):
    spans = [
        {"start": 4, "end": 8, "severity": "major"},
        {"start": 18, "end": 23, "severity": "minor"},
    ]
    return json.dumps({"src": "The cat sleeps.", "mt": MT, "annotations": spans} | changes)


MARKUP_ROWS = [
    MARKUP_HEADER,
    format_markup_row("a", MT.replace("Hund", "<v>Hund</v>"), "Major"),
    format_markup_row("a", MT.replace("nicht", "<v>nicht</v>"), "Minor"),
]


@pytest.mark.parametrize(
    ("name", "lines"),
    [("a.tsv", [OFFSET_ROW]), ("b.tsv", MARKUP_ROWS), ("c.jsonl", [format_comet_line()])],
)
def test_each_layout_gives_the_penalty_and_the_tags(write, name, lines):
    corpus = read_corpus(write(name, lines), "train")
    (example,) = corpus.rows
    assert (corpus.kind, example.label, example.extras) == ("score", 6, {"mqm": 6})
    assert example.tags["words"].bad == [0, 1, 0, 1, 0]
    assert example.tags["major_errors"].bad == [0, 1, 0, 0, 0]


def test_the_layout_with_a_header_has_quoted_cells(write):
    header = "\t".join(["a"] * 6 + ["start_ids", "end_ids", "errors"])
    row = 'system\tdoc\t1\trater\tsource\t"Er sagt ""Hund"""\t9\t13\tmajor\t'
    (example,) = read_corpus(write("mqm.tsv", [header, row]), "train").rows
    assert (example.mt, example.tags["words"].bad) == ('Er sagt "Hund"', [0, 0, 0, 1, 0])


@pytest.mark.parametrize("blank_lines", [[], [""]])
def test_a_quotation_across_two_cells_is_literal(write, blank_lines):
    row = 'system\tdoc\t1\trater\t"The cat\tDer Hund"\t4\t8\tmajor\t'
    (example,) = read_corpus(write("mqm.tsv", [*blank_lines, row]), "train").rows
    assert (example.src, example.mt) == ('"The cat', 'Der Hund"')


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_a_spreadsheet_copy_gives_the_same_examples(write, tmp_path, quoting):
    lines = [*MARKUP_ROWS, format_markup_row("a", '"Er sagt <v>Hund</v>", sagte sie.', "Major")]
    path = tmp_path / "copy.tsv"
    with path.open("w", encoding="utf-8-sig", newline="") as stream:
        writer = csv.writer(stream, "excel-tab", quoting=quoting)
        writer.writerows(line.split("\t") for line in [MARKUP_HEADER.title(), *lines[1:]])
    assert read_corpus(path, "train").rows == read_corpus(write("mqm.tsv", lines), "train").rows


@pytest.mark.parametrize("lines", [[OFFSET_ROW], MARKUP_ROWS])
def test_title_rows_are_skipped_and_count_in_line_numbers(write, lines):
    titled = ["Ratings for March\t\t", "", "English to German", *lines]
    expected = read_corpus(write("plain.tsv", lines), "train").rows
    assert read_corpus(write("titled.tsv", titled), "train").rows == expected
    with pytest.raises(SauqeError, match=f"line {len(titled) + 1}: 2 columns"):
        read_corpus(write("invalid.tsv", [*titled, "x\ty"]), "train")


def test_raters_are_averaged_and_other_rows_are_not_errors(write):
    rows = [
        format_markup_row("b", MT, "No-error"),
        format_markup_row("b", MT, "Major", "Source issue"),
        format_markup_row("c", "A planted error.", "HOTW-test"),
    ]
    (example,) = read_corpus(write("mqm.tsv", MARKUP_ROWS + rows), "train").rows
    assert (example.label, example.tags["major_errors"].bad) == (3, [0, 0.5, 0, 0, 0])


@pytest.mark.parametrize(
    ("name", "lines", "message"),
    [
        ("a.tsv", [OFFSET_ROW, OFFSET_ROW.replace("4 18", "4")], "line 2: the numbers of starts"),
        ("a.tsv", [OFFSET_ROW, "x\ty"], "line 2: 2 columns"),
        ("a.tsv", [*MARKUP_ROWS, format_markup_row("a", MT, "Fatal")], "line 4: 'fatal' is not"),
        ("a.jsonl", [format_comet_line(mqm=26)], "line 1: mqm must be from 0 to 25"),
        ("a.jsonl", [format_comet_line(mt=None)], "line 1: src and mt must be text"),
        ("a.jsonl", [format_comet_line(annotations=[{}])], "line 1: the key 'start' is missing"),
        ("a.jsonl", [format_comet_line().replace("18", "1e999")], "line 1: start and end must be"),
        ("a.jsonl", [format_comet_line().replace("major", "fatal")], "line 1: 'fatal' is not"),
        ("a.jsonl", [format_comet_line(tags={"words": [0]})], "line 1: tags.words must be 5"),
        ("a.jsonl", [format_comet_line(hter=0), format_comet_line(score=1)], "line 2: some lines"),
    ],
)
def test_invalid_annotations_are_refused(write, name, lines, message):
    with pytest.raises(SauqeError, match=message):
        read_corpus(write(name, lines), "train")
