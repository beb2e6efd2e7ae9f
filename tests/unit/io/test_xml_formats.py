"""What the XML formats share, and TMX."""

import gzip
import io
import re

import pytest
from lxml import etree

from comet_sauqe.errors import SauqeError
from comet_sauqe.estimate import Estimate
from comet_sauqe.io.formats import markup
from comet_sauqe.io.formats.registry import open_document
from comet_sauqe.io.results import ResultColumns
from tests.unit.io.localization import (
    FILES,
    read_fixture,
    read_segments,
    summarize_segments,
    write_copy,
)

EXPECTED_SEGMENTS = {
    "job.xlf": [
        ("plain", "日月水火", "sun moon zork fire", None),
        ("tags", "山木 马", "hill tree horse", None),
        ("lost-tag", "鱼鸟", "fish bird", None),
        ("approved", "雨", "rain", "approved"),
        ("brand", "日", "", "not to be translated"),
        ("empty", "月", "", "untranslated"),
        ("divided/1", "日月", "sun quux", None),
        ("divided/2", "水火", "water fire", "locked"),
    ],
    "job2.xlf": [
        ("f1/1/a", "日月", "sun zork", None),
        ("f1/1/b", "水", "water", "approved"),
        ("f1/2", "火 {count}", "fire {total}", None),
        ("f2/1", "山", "", "not to be translated"),
    ],
    "memory.tmx": [
        ("1", "日月", "sun moon", None),
        ("2", "水火", "zork blip", None),
        ("3", "山", "", "untranslated"),
    ],
    "wmt.xml": [
        ("one/d1/1", "日月", "sun & zork", None),
        ("one/d1/2", "水火", "", None),
        ("two/d1/1", "日月", "sun moon", None),
        ("two/d1/2", "水火", "blip fire", None),
    ],
}


@pytest.mark.parametrize("name", EXPECTED_SEGMENTS)
def test_segments_are_read_whatever_the_name_and_encoding(name, write):
    text = read_fixture(name)
    for path, encoding in [
        (FILES / name, None),
        (write("windows.xml", "\ufeff" + text.replace("\n", "\r\n")), None),
        (write("chinese.xml", text.encode("gb18030")), "GB18030_2000"),
        (write("wide.xml", text.encode("utf-16")), "utf_16"),
    ]:
        assert summarize_segments(read_segments(path, encoding=encoding)) == EXPECTED_SEGMENTS[name]


@pytest.mark.parametrize("name", EXPECTED_SEGMENTS)
def test_fields_have_both_languages(name):
    fields = read_segments(FILES / name)[0].fields
    assert (fields["source_language"][:2], fields["language"][:2]) == ("zh", "en")


def test_xml_may_declare_its_encoding(write):
    path = write("a.tmx", read_fixture("memory.tmx").replace("UTF-8", "UTF-16").encode("utf-16"))
    assert summarize_segments(read_segments(path)) == EXPECTED_SEGMENTS["memory.tmx"]


@pytest.mark.parametrize("name", EXPECTED_SEGMENTS)
def test_entities_and_truncated_files_are_refused(name, write):
    secret = write("secret", "private")
    declaration, body = re.sub("<!DOCTYPE.*", "", read_fixture(name)).split("\n", 1)
    for entity in '"text"', f'SYSTEM "{secret.as_uri()}"':
        text = f"{declaration}<!DOCTYPE x [<!ENTITY e {entity}>]>{body.replace('sun', '&e;')}"
        with pytest.raises(SauqeError, match="entities are not expanded"):
            read_segments(write(name, text))
    with pytest.raises(SauqeError, match=rf"{name}, line \d+: (not well-formed|the file ends)"):
        read_segments(write(name, read_fixture(name)[:-25]))


def test_an_external_dtd_is_not_read(write):
    dtd = write("invalid.dtd", "<<< parsing this would fail")
    path = write("a.tmx", read_fixture("memory.tmx").replace("tmx14.dtd", dtd.as_uri()))
    assert summarize_segments(read_segments(path)) == EXPECTED_SEGMENTS["memory.tmx"]


def test_an_embedded_original_may_exceed_ten_megabytes(write):
    header = f"<header><reference><internal-file>{'A' * 11_000_000}</internal-file></reference>"
    path = write(
        "a.sdlxliff", read_fixture("job.xlf").replace("<body>", f"{header}</header><body>")
    )
    assert summarize_segments(read_segments(path)) == EXPECTED_SEGMENTS["job.xlf"]


@pytest.mark.parametrize(
    ("name", "start", "repeated", "message"),
    [
        ("a.xlf", "<xliff><file><body>", "<a/>", "consecutive elements without text"),
        ("a.xlf", "<xliff><file><body>", "<!---->", "consecutive elements without text"),
        ("a.xml", "<dataset>", "<a/>", "consecutive elements without text"),
        ("a.tmx", "<tmx><body>", "<tu/>", "consecutive elements without text"),
        ("a.tmx", "<tmx><body><tu>", "<a>b</a>", "elements in a unit"),
        ("a.xlf", "<xliff>", "<g>", "more than 256 levels"),
        ("a.xlf", "<xliff>", '<a b="">c</a>', "elements and attributes"),
    ],
)
def test_excessive_markup_is_refused(name, start, repeated, message, write, monkeypatch):
    monkeypatch.setattr(markup, "MAX_NODES", 150_000)
    monkeypatch.setattr(markup, "MAX_EMPTY_ELEMENTS", 1000)
    path = write(f"{name}.gz", gzip.compress((start + repeated * 110_000).encode()))
    with pytest.raises(SauqeError, match=message):
        read_segments(path)


def build_memory(*units, source_language="en"):
    """Each unit is a string of variants, such as "en:door de:Tür"."""
    variant = r'<tuv xml:lang="\1"><seg>\2</seg></tuv>'
    body = "".join(f"""<tu tuid="u">{re.sub(r"([^ ]+):([^ ]*)", variant, u)}</tu>""" for u in units)
    return f'<tmx><header srclang="{source_language}"/><body>{body}</body></tmx>'


def test_a_memory_in_several_languages_needs_columns(write):
    path = write(
        "a.tmx", build_memory("zh-CN:a en-GB:b en-US:c", "zh-CN:d en-GB:e", source_language="zh")
    )
    with pytest.raises(SauqeError, match=r"line 1: the unit is in zh-cn, en-gb, en-us.*--columns"):
        read_segments(path)
    assert [segment.mt for segment in read_segments(path, columns=["zh", "en-US"])] == ["c", ""]


def test_units_without_a_source_are_skipped_unless_all_lack_it(write):
    path = write("a.tmx", build_memory("en:a de:b", "de:c fr:d", "en: de:", ""))
    assert [s.skipped for s in read_segments(path)] == [None, "no source", "no text", "no text"]
    for language in "ja", "*all*":
        with pytest.raises(SauqeError, match="--columns"):
            read_segments(write("a.tmx", build_memory("en:a de:b", source_language=language)))


def test_each_variant_in_one_language_has_its_own_result(write):
    path = write("a.tmx", build_memory("en:a de:b DE:c en:d"))
    scores = {"u/1": 0.1, "u/2": 0.2, "u/3": 0.3}
    copy = write_copy(open_document(path), lambda segment: Estimate(score=scores[segment.id]))
    assert [
        (s.src, s.mt, s.fields["sauqe_score"]) for s in read_segments(write("b.tmx", copy))
    ] == [
        ("a", "b", "0.100000"),
        ("a", "c", "0.200000"),
        ("d", "b", "0.300000"),
    ]


def test_filtering_removes_only_the_rejected_variant(write):
    document, stream = open_document(write("a.tmx", build_memory("en:a de:b de:c"))), io.BytesIO()
    rows = [(r, None) for r in document.read_records() if not (r.segment and r.segment.mt == "b")]
    document.write([stream], rows, ResultColumns())
    assert etree.fromstring(stream.getvalue()).xpath("//seg/text()") == ["a", "c"]
