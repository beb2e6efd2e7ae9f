"""`sauqe score --documents` with a document-level model."""

import pytest

from tests import toy
from tests.commands import call_command
from tests.stub_session import call_for_json


def format_xliff(translate_values):
    units = "".join(
        f'<trans-unit id="{number}" translate="{value}">'
        "<source>日月</source><target>sun zork</target></trans-unit>"
        for number, value in enumerate(translate_values)
    )
    return f'<xliff version="1.2"><file><body>{units}</body></file></xliff>'


def test_document_whose_units_are_all_skipped_keeps_its_line(write, tmp_path):
    pytest.importorskip("spacy")
    sources, translations, _, hters = map(
        list, zip(*toy.generate_rows(30, "documents"), strict=True)
    )
    call_command(
        *("sauqe", "quest", "train", "-s", write("s", sources), "-t", write("t", translations)),
        *("--documents", write("train.ids", list(range(30))), "--labels", write("a.hter", hters)),
        *("--level=document", "--set=baseline17", "--skip-missing"),
        *("--learner=lasso", "-o", tmp_path / "model"),
    )
    flags = "--documents", write("ids", ["a", "b", "c"]), "--model", tmp_path / "model"
    job = write("job.xlf", format_xliff(["yes", "no", "yes"]))
    results = call_for_json("score", job, *flags)
    assert [(r["document"], r["segments"]) for r in results] == [("a", 1), ("b", 0), ("c", 1)]
    lines = call_command("sauqe", "score", job, *flags, "--format=hter").stdout.splitlines()
    assert list(map(bool, lines)) == [True, False, True]
    write("job.xlf", format_xliff(["no"] * 3))
    assert [result["score"] for result in call_for_json("score", job, *flags)] == [None] * 3
