"""`sauqe report`, in headless Chromium."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests import toy
from tests.commands import call_command, get_error_message
from tests.integration.report.pages import ROWS, export_csv, get_column, get_texts, get_values

SOURCE, GOOD, BAD = "日月水火山木", "sun moon water fire hill tree", "sun zork water fire blip tree"
MARKUP_TEXT = '=1+1 </script><img src=x onerror="document.title=1"> 😀 zork'


def test_segments_come_worst_first_and_can_be_sorted_searched_and_filtered(
    open_report, text_flags, model_flags
):
    page = open_report(*text_flags, *model_flags)
    first = get_values(page)
    page.click("#next")
    all_values = first + get_values(page)
    assert len(first) == 100 and len(all_values) == 150 and all_values == sorted(all_values)[::-1]
    page.click("[data-sort=index]")
    assert get_column(page, 5) == [row[1] for row in ROWS[:100]]
    assert set(page.locator("#segments td:nth-child(5) mark").all_text_contents()) == set(toy.WRONG)
    page.fill("#search", "ZORK Blip")
    assert get_column(page, 5) == [row[1] for row in ROWS if "zork blip" in row[1]]
    page.fill("#search", "")
    page.fill("#minimum", "0.305")
    page.fill("#maximum", "0.495")
    assert sorted(get_values(page)) == sorted(h for h in all_values if 0.305 < h < 0.495)


def test_the_bands_agree_on_the_page_and_in_both_exports(
    open_report, text_flags, model_flags, score
):
    page = open_report(*text_flags, *model_flags, "--bands", "0.4")
    low = [
        row for row, result in zip(ROWS, score(*text_flags), strict=True) if result["hter"] < 0.4
    ]
    expected = [str(len(low)), str(sum(len(row[0]) for row in low))]
    assert page.locator("#bands tbody tr:first-child td").all_text_contents()[::2] == expected
    band, _ = export_csv(page, "bands")
    assert list(band.values()) == [str(text_flags[3]), "", "under 0.4", *expected, "provisional"]
    segments = export_csv(page, "segments")
    assert [row["unit id"] for row in segments] == [str(n + 1) for n in range(150)]
    assert [row["source"] for row in segments if row["band"] == "under 0.4"] == [r[0] for r in low]
    expect(page.locator("#provisional")).to_be_visible()


def test_text_stays_text_and_keeps_its_direction(open_report, model_flags, write):
    rows = [
        {"id": "<b>", "src": SOURCE, "mt": MARKUP_TEXT},
        {"id": "2", "src": "שלום עולם", "mt": "مرحبا!"},
    ]
    page = open_report(write("<i>.jsonl", list(map(json.dumps, rows))), *model_flags)
    page.click("[data-sort=index]")
    assert get_column(page, 5) == [MARKUP_TEXT, "مرحبا!"] and "<i>.jsonl" in page.title()
    assert page.locator("img, i").count() == 0
    mark = page.locator("#segments tbody tr:first-child mark").last
    expect(mark).to_have_text("zork")  # after a character that is a UTF-16 surrogate pair
    expect(mark).to_have_css("text-decoration-line", "underline")
    expect(page.locator("#segments td:nth-child(5)").last).to_have_css("direction", "rtl")
    assert export_csv(page, "segments")[0]["translation"] == f"'{MARKUP_TEXT}"


def test_documents_are_compared_across_systems(open_report, text_flags, model_flags, write):
    better, ids = write("better", [row[2] for row in ROWS]), write("ids", ["a"] * 50 + ["b"] * 100)
    page = open_report(*text_flags, better, "--documents", ids, *model_flags)
    worse, best = map(float, page.locator("#systems tbody td:nth-child(2)").all_text_contents())
    assert best < worse - 0.1
    expect(page.locator("#documents td:nth-child(3).best")).to_have_count(2)
    page.select_option("#system", str(better))
    page.select_option("#document", "a")
    assert sorted(get_column(page, 5)) == sorted(row[2] for row in ROWS[:50])


def test_several_files_are_documents(open_report, model_flags, write):
    files = [
        write(name, ["src,mt", row])
        for name, row in (("a.csv", "日,sun"), ("b.csv", f"{SOURCE},{BAD}"))
    ]
    page = open_report(*files, *model_flags)
    assert page.locator("#documents tbody th").all_text_contents() == list(map(str, files[::-1]))
    assert [row["file"] for row in export_csv(page, "segments")] == list(map(str, files))


def test_labels_add_the_evaluation(open_report, text_flags, model_flags, write):
    page = open_report(*text_flags, *model_flags, "--gold", write("gold", [row[3] for row in ROWS]))
    assert float(page.locator("#evaluation td").first.inner_text().split()[0]) > 0.8
    assert page.evaluate("document.querySelector('#evaluation img').naturalWidth") > 100


XLIFF = f"""<xliff version="1.2"><file><body>
<trans-unit id="u1"><source>{SOURCE}</source><target>{BAD}</target></trans-unit>
<trans-unit id="u2" translate="no"><source>x</source></trans-unit></body></file></xliff>"""


@pytest.mark.parametrize(
    ("name", "content", "output"),
    [
        ("a.xlf", XLIFF, "scored.xlf"),
        ("a.xlf", XLIFF, "results.jsonl"),
        ("a.csv", f"id,src,mt\nu1,{SOURCE},- {BAD}\n", "scored.csv"),
        ("a.jsonl", json.dumps({"id": "u1", "src": SOURCE, "mt": BAD}), "scored.jsonl"),
    ],
)
def test_scored_files_are_shown_with_no_model(
    open_report, models, write, tmp_path, name, content, output
):
    edits = write("edits.csv", ["src,mt,pe,hter", *map(",".join, ROWS)])
    call_command(
        "sauqe", "calibrate", edits, "--model", models["regressor"], "--name=shown", "--replace"
    )
    flags = write(name, content), "--model=shown"
    expected = get_values(open_report(*flags))
    call_command("sauqe", "score", *flags, "--words", "-o", tmp_path / output)
    page = open_report(tmp_path / output)
    assert get_values(page) == expected and get_column(page, 1)[0] == "u1"
    assert page.locator("#segments td:nth-child(5) mark").all_text_contents()[-2:] == [
        "zork",
        "blip",
    ]
    assert page.locator("#provisional").count() == 0
    assert ("1 not to be translated" in page.inner_text("header")) == (name == "a.xlf")


def test_xliff_files_with_the_same_sources_are_systems(open_report, model_flags, write):
    files = [write("a.xlf", XLIFF), write("b.xlf", XLIFF.replace(BAD, GOOD))]
    page = open_report(*files, *model_flags)
    assert get_texts(page, "#systems tbody th") == list(map(str, files))
    assert get_texts(page, "#systems td:nth-child(3)") == ["0", "1"]


@pytest.mark.parametrize("output", ["scored.csv", "results.jsonl"])
def test_text_edited_after_scoring_is_rescored(
    open_report, models, write, tmp_path, monkeypatch, output
):
    monkeypatch.setattr("comet_sauqe.cli.arguments.DEFAULT_MODEL", str(models["regressor"]))
    source, translation = write("s", [SOURCE] * 2), write("t", [BAD] * 2)
    table = write("a.csv", ["src,mt", *[f"{SOURCE},{BAD}"] * 2])
    call_command("sauqe", "score", table, "--model", models["regressor"], "-o", tmp_path / output)
    flags = ("-s", source, "-t", translation) if output == "results.jsonl" else ()
    stored, _ = get_values(open_report(tmp_path / output, *flags))
    edited = translation if flags else tmp_path / output
    edited.write_bytes(edited.read_bytes().replace(BAD.encode(), GOOD.encode(), 1))
    page = open_report(tmp_path / output, *flags)
    assert get_column(page, 5) == [BAD, GOOD]
    assert get_values(page)[0] == stored > get_values(page)[1] + 0.1
    assert "1 segment" in page.inner_text("#rescored")


def test_a_scored_copy_is_checked_without_a_model(open_report, write):
    rows = [
        "src,mt,sauqe_hter,sauqe_skip_review,sauqe_findings",
        "Wait 14 days,Warte 15 Tage,0.01,yes,",
        "Open the file,Öffne die Akte,0.02,no,glossary: file should be Datei",
    ]
    page = open_report(write("scored.csv", rows))
    assert get_texts(page, "#segments td:nth-child(5) .finding")[0].startswith("15")
    assert get_column(page, 6)[0] == "glossary: file should be Datei"
    assert "can skip" not in page.inner_text("#segments")
    assert "Scored earlier" in page.inner_text("footer")


@pytest.mark.parametrize(("direction", "best", "worst"), [("higher", 100, 0), ("lower", 0, 25)])
def test_models_of_other_labels_use_their_own_scale(
    open_report, text_flags, write, tmp_path, direction, best, worst
):
    labels = write("labels", [best + (worst - best) * float(row[3]) for row in ROWS])
    flags = "--labels", labels, f"--labels-are={direction}-is-better", "--learner=lasso"
    model = tmp_path / "model"
    call_command("sauqe", "quest", "train", *text_flags, *flags, "--set=target_tokens", "-o", model)
    predictions = call_command(
        "sauqe", "quest", "predict", *text_flags, "--model", model
    ).stdout.split()
    expected = sorted(map(float, predictions), reverse=direction == "lower")[:100]
    page = open_report(*text_flags, "--model", model, "--bands", "20", "--gold", labels)
    assert get_values(page) == pytest.approx(expected, abs=0.051)
    assert get_texts(page, "#bands tbody th") == ["under 20", "20 or more"]
    assert f"{direction} is better" in page.inner_text("header")
    assert "HTER" not in page.inner_text("body")
    assert float(page.locator("#evaluation td").first.inner_text().split()[0]) > 0


def test_many_results_put_one_page_of_rows_in_the_dom(open_report, write):
    results = write(
        "r.jsonl", [json.dumps({"score": 0, "hter": (n + 0.5) / 5000}) for n in range(5000)]
    )
    page = open_report(results, "-s", write("s", [SOURCE] * 5000), "-t", write("t", [GOOD] * 5000))
    assert get_column(page, 1)[0] == "5000" and page.locator("*").count() < 2000
    page.fill("#maximum", "0.5")
    expect(page.locator("#count")).to_have_text("2,525 of 5,000 segments")


def test_invalid_input_is_rejected(text_flags, model_flags, write, tmp_path):
    command, result = ("sauqe", "report", "-o", tmp_path / "r.html"), '{"score": 1, "hter": 0}'
    assert re.search(
        "150 lines but .*r.jsonl has 1",
        get_error_message(*command, write("r.jsonl", [result]), *text_flags),
    )
    edited = {"hter": 0, "mt": "y", "words": [{"text": "x", "start": 0, "end": 1, "tag": "BAD"}]}
    assert "has changed" in get_error_message(*command, write("w.jsonl", [json.dumps(edited)]))
    assert "between 0 and 1" in get_error_message(*command, tmp_path / "r.jsonl", "--bands", "30")
    assert "b.jsonl, line 2" in get_error_message(
        *command, write("b.jsonl", [result, '{"hter": "x"}'])
    )
    assert "no segments" in get_error_message(*command, write("e.csv", ["src,mt"]))
    assert "already used" in get_error_message(
        "sauqe", "report", *text_flags, *model_flags, "-o", text_flags[1]
    )
    assert not (tmp_path / "r.html").exists()


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_stored_scores_on_another_scale_are_shown(open_report, write, suffix):
    """The model predicted MQM penalties of 1 and 7, so its scores are negative."""
    rows = {
        "csv": ["src,mt,sauqe_score,sauqe_interval", "a,b,-1,0 to 3", "c,d,-7,5 to 10"],
        "jsonl": [
            json.dumps({"score": score, "hter": None, "interval": interval})
            for score, interval in ((-1, [0, 3]), (-7, [5, 10]))
        ],
    }
    page = open_report(write(f"scored.{suffix}", rows[suffix]))
    assert get_column(page, 2) == ["-7.00-10.00 to -5.00", "-1.00-3.00 to 0.00"]
    assert "higher is better" in page.inner_text("header")
