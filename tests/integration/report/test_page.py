"""The report page's controls and layout, on results that need no model."""

import json
import unicodedata

import pytest
from playwright.sync_api import expect

from tests.integration.report.pages import export_csv, get_column, get_texts, get_values


@pytest.fixture
def write_results(write):
    """Write `sauqe score`'s JSON lines, with defaults for the fields that `rows` lack."""

    def write_results(rows, name="results.jsonl"):
        defaults = {"hter": 0.2, "src": "one two", "mt": "eins zwei", "words": [], "digest": "x"}
        return write(name, [json.dumps(defaults | row) for row in rows])

    return write_results


def build_finding(check, text="", start=0):
    span = {"text": text, "start": start, "end": start + len(text)}
    return {"check": check, "message": f"wrong {check}", "side": "mt", **span}


def test_findings_and_skipped_units_are_shown_counted_and_filtered(open_report, write_results):
    rows = [
        {"mt": "😀 15 Tage", "findings": [build_finding("number", "15", 2)] * 2},
        {"findings": [build_finding("number", "eins"), build_finding("glossary", "zwei", 5)]},
        {},
        {"hter": None, "skipped": "locked"},
    ]
    page = open_report(write_results(rows))
    assert get_texts(page, ".check-counts tbody tr") == ["number2", "glossary1"]
    assert get_texts(page, ".skipped-counts tbody tr") == ["locked1"]
    assert "3 segments, with" in page.inner_text("header")
    assert get_texts(page, "#segments .finding") == ["15", "eins", "zwei"]
    for status, expected in ("check", "12"), ("skipped", "4"), ("scored", "123"), ("", "1234"):
        page.select_option("#status", status)
        assert get_column(page, 1) == list(expected)
    page.click(".check-counts >> text=glossary")
    assert get_column(page, 6) == ["number: wrong numberglossary: wrong glossary"]
    exported = export_csv(page, "segments")
    assert exported[1]["findings"] == "number: wrong number; glossary: wrong glossary"
    assert (exported[3]["note"], exported[3]["band"]) == ("skipped: locked", "")
    assert sum(int(row["segments"]) for row in export_csv(page, "bands")) == 3


def test_mqm_critical_errors_severity_and_intervals_are_explained(open_report, write_results):
    word = {"text": "eins", "start": 0, "end": 4, "tag": "BAD", "severity": "major"}
    rows = [
        {"hter": 0.5, "mqm": 1.0, "p_critical": 0.01, "interval": [0.25, 0.75]},
        {"mqm": 7.31, "p_critical": 0.62, "words": [word]},
    ]
    page = open_report(write_results(rows))
    assert get_texts(page, "#segments small")[:3] == ["0.25 to 0.75", "MQM 1.0", "critical 1%"]
    expect(page.locator("#segments mark")).to_have_css("text-decoration-style", "double")
    for term in "prediction interval", "MQM is", "Critical is", "major error":
        assert term in page.inner_text("#key")
    page.click("[data-sort=pCritical]")
    assert get_column(page, 1) == ["2", "1"]


def test_the_skip_review_curve_counts_words_without_findings(open_report, write_results):
    calibration = {"calibrated": True, "interval": [0, 1], "skip_review": False}
    rows = [
        {"hter": 0.1, "src": "a b c d", "skip_review": True},
        {"hter": 0.1, "src": "a", "findings": [build_finding("number", "eins")]},
        {"hter": 0.1, "src": "a b", "p_critical": 0.9},
        {"hter": 0.4, "src": "a b c"},
    ]
    page = open_report(write_results([calibration | row for row in rows]))
    assert page.inner_text(".skip-review b") == "40%"
    shares = get_texts(page, ".skip-review td")  # at 0, 0.05, ..., 1
    assert shares == ["0%"] * 2 + ["40%"] * 6 + ["70%"] * 13
    page.select_option("#status", "review:skip")
    assert get_column(page, 1) == ["1"]


def test_systems_are_counted_separately_and_sorted_by_difference(open_report, write_results):
    values = {"a.jsonl": [0.1, 0.5, 0.3, 0.2], "b.jsonl": [0.2, 0.1, 0.301, 0.9]}
    files = [
        write_results([{"hter": hter, "src": f"w{n} x"} for n, hter in enumerate(hters)], name)
        for name, hters in values.items()
    ]
    page = open_report(*files)
    cells = [get_texts(page, f"#systems td:nth-child({n})") for n in (2, 3, 4, 5)]
    assert cells == [["0.275", "0.375"], ["2", "1"], ["4", "4"], ["8", "8"]]
    assert "Tied: 1 segment." in page.inner_text("#ties")
    assert get_texts(page, ".bands td:nth-child(4)") == list("04220422")
    page.click("[data-sort=spread]")
    assert get_values(page) == [0.2, 0.9, 0.5, 0.1, 0.1, 0.2, 0.3, 0.3]
    assert get_column(page, 2)[:2] == ["0.20difference -0.70", "0.90difference +0.70"]


def test_filters_use_displayed_values_survive_back_and_clear(open_report, write_results, write):
    page = open_report(write_results([{"hter": hter} for hter in (0.2, 0.2996, 0.304, 0.4)]))
    page.fill("#minimum", "0.3")
    page.fill("#maximum", "0.3")
    assert get_values(page) == [0.3, 0.3]
    page.goto(write("other.html", "other").as_uri())
    page.go_back()
    expect(page.locator("#minimum")).to_have_value("0.3")
    expect(page.locator("#count")).to_have_text("2 of 4 segments")
    page.click("#clear")
    assert page.input_value("#maximum") == "" and len(get_values(page)) == 4


def test_search_ignores_typography_and_highlights_hits(open_report, write_results):
    korean = unicodedata.normalize("NFD", "한국어")
    hits = {
        "don't": "Don’t",
        "it’s": "it's",
        "10 km": "10\u00a0km",
        "喜欢iPhone": "喜 欢 iPhone",
        "你 好": "你好",
        "한국어": korean,
        "cafe\u0301": "Café",
        "(a+b)": "(a+b)",
    }
    page = open_report(write_results([{"mt": f"😀 {hit} !"} for hit in hits.values()]))
    for query, expected in hits.items():
        page.fill("#search", query)
        assert get_column(page, 5) == [f"😀 {expected} !"]
        assert get_texts(page, ".hit") == [expected]
    page.fill("#search", "onetwo")
    assert get_column(page, 5) == []


def test_keyboard_paging_keeps_the_focus_in_view(open_report, write_results):
    page = open_report(write_results([{}] * 290))
    page.focus("#next")
    for first_unit in "101", "201", "201":
        page.keyboard.press("Enter")
        assert get_column(page, 1)[0] == first_unit
        expect(page.locator("#next")).to_be_focused()
        expect(page.locator("#next")).to_be_in_viewport()
        expect(page.locator("#segments tbody tr").first).to_be_in_viewport()


def test_results_without_text_export_no_word_counts(open_report, write):
    page = open_report(write("r.jsonl", ['{"score": 0.8, "hter": 0.2}']))
    for name in "segments", "bands":
        assert {row["source words"] for row in export_csv(page, name)} == {""}


def test_a_narrow_page_does_not_scroll_sideways(open_report, write_results, write):
    row = {"mt": "x" * 200, "mqm": 1, "p_critical": 0.1, "findings": [build_finding("link", "x")]}
    files = [write_results([row] * 2, f"{name * 40}.jsonl") for name in "abcd"]
    page = open_report(*files, "--documents", write("ids", ["first" * 9, "second"]))
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    for selector in "#systems tbody th", "#documents .name", "#documents th", "#segments td":
        assert page.locator(selector).first.bounding_box()["width"] > 90
