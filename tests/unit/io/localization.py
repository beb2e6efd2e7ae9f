"""Helpers for the tests of localisation files."""

import io

from comet_sauqe.io.formats.document import ReadOptions
from comet_sauqe.io.formats.registry import open_document
from comet_sauqe.io.results import RESULT_COLUMNS, ResultColumns
from tests.commands import ROOT

FILES = ROOT / "tests/fixtures/files"


def read_fixture(name):
    return (FILES / name).read_text(encoding="utf-8")


def read_segments(path, **options):
    return list(open_document(path, ReadOptions(**options)).read_segments())


def summarize_segments(segments):
    return [(s.id, s.src, s.mt, s.skipped) for s in segments]


def write_copy(document, estimate_segment):
    """Return the bytes of a copy of `document`, with `estimate_segment(segment)` as each result."""
    stream = io.BytesIO()
    rows = ((r, r.segment and estimate_segment(r.segment)) for r in document.read_records())
    document.write([stream], rows, ResultColumns(RESULT_COLUMNS, "model:test"))
    return stream.getvalue()
