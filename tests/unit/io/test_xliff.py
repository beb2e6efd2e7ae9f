"""Reading XLIFF with the extensions of translation tools, and annotating a copy."""

from html import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

from comet_sauqe.estimate import Estimate, Finding
from comet_sauqe.io.formats.registry import open_document
from comet_sauqe.io.formats.units import has_text
from tests.unit.io.localization import read_segments, summarize_segments, write_copy

NAMESPACES = (
    'xmlns:mq="MQXliff" xmlns:iws="http://www.idiominc.com/ws/asset" xmlns:tool="urn:tool" '
    'xmlns:slr="urn:oasis:names:tc:xliff:sizerestriction:2.0"'
)
PHRASE_NAMESPACE = 'xmlns:m="http://www.memsource.com/mxlf/2.0"'
ITS = "{http://www.w3.org/2005/11/its}"


def build_version_1(units, namespaces="", header=""):
    return (
        f'<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2" {NAMESPACES} '
        f'{namespaces}><file source-language="en" target-language="de">{header}'
        f"<body>{units}</body></file></xliff>"
    )


def build_version_2(units):
    return (
        f'<xliff version="2.1" xmlns="urn:oasis:names:tc:xliff:document:2.0" {NAMESPACES} '
        f'srcLang="en" trgLang="de"><file id="f">{units}</file></xliff>'
    )


def build_unit(source="Door", target="Tür", attributes="", children=""):
    sides = f"<source>{source}</source><target>{target}</target>"
    return f'<trans-unit id="u" {attributes}>{sides}{children}</trans-unit>'


def build_segment(target="Tür", attributes=""):
    return f"<segment {attributes}><source>Door</source><target>{target}</target></segment>"


def build_markers(text):
    """Turn "1:a 2:b" into segment markers. A word without a mid stays outside them."""
    words = (word.rpartition(":") for word in text.split())
    return " ".join(f'<mrk mtype="seg" mid="{m}">{w}</mrk>' if m else w for m, _, w in words)


@pytest.mark.parametrize(
    ("markup", "expected", "is_tag"),
    [
        ('<mrk mtype="x-sdl-deleted">x<x id="1"/></mrk>', "ab", False),
        ('<mrk mtype="x-sdl-feedback-deleted">x</mrk>', "ab", False),
        ('<mrk mtype="x-mq-tc" mq:tctype="del">x</mrk>', "ab", False),
        ('<mrk mtype="x-sdl-added">x</mrk>', "axb", False),
        ("<tool:del>x</tool:del><tool:ins>y</tool:ins>", "ayb", False),
        ('<ph id="1">&amp;amp;</ph>', "a&b", False),
        ('<ph id="1">&amp;#x2019;</ph>', "a’b", False),
        ('<ph id="1">&amp;nbsp;</ph>', "a\xa0b", False),
        ('<ph id="1">&amp;lt;</ph>', "a<b", False),
        ('<ph id="1">-</ph>', "a-b", False),
        ('<ph id="1">&lt;mq:ch val="&#xA0;" /&gt;</ph>', "a\xa0b", False),
        ('<x id="1" equiv-text="\'"/>', "a'b", False),
        ('<x id="apostrophe"/>', "a'b", False),
        ('<ph id="1" equiv-text=" ">&lt;br/&gt;</ph>', "a b", True),
        ('<ph id="1">*</ph>', "a b", True),
        ('<ph id="1">1</ph>', "a b", True),
        ("{1&gt;x&lt;1}", "axb", True),
        ("{i&gt;0} {0}", "a{i>0} {0}b", False),
        ("<!-- x --><![CDATA[<]]>", "a<b", False),
    ],
)
def test_inline_markup_is_separated_from_text(markup, expected, is_tag, write):
    definition = '<tag id="apostrophe"><ph>&amp;apos;</ph></tag>'
    header = f'<header><tag-defs xmlns="urn:sdl">{definition}</tag-defs></header>'
    text = build_version_1(build_unit(target=f"a{markup}b"), header=header)
    (segment,) = read_segments(write("a.xlf", text))
    assert (segment.mt, segment.tags_differ) == (expected, is_tag)


def test_original_data_may_be_a_character(write):
    data = '<originalData><data id="d">&amp;apos;</data></originalData>'
    unit = f"""<unit id="u">{data}{build_segment('a<ph id="1" dataRef="d"/>b')}</unit>"""
    (segment,) = read_segments(write("a.xlf", build_version_2(unit)))
    assert (segment.mt, segment.tags_differ) == ("a'b", False)


def test_phrase_files_have_standalone_and_unpaired_tags(write):
    units = build_unit("a{1}b{j}", "c{1}d") + build_unit("{1}", "{1}") + build_unit("a", "{b&gt;c")
    segments = read_segments(write("a.xlf", build_version_1(units, PHRASE_NAMESPACE)))
    assert [(s.src, s.mt, s.skipped, s.tags_differ) for s in segments] == [
        ("a b", "c d", None, False),
        ("", "", "no text", False),
        ("a", "c", None, True),
    ]


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        ("2:y 1:x", [("u/1", "a", "x", None), ("u/2", "b", "y", None)]),
        ("0:x 1:y", [("u/1", "a", "x", None), ("u/2", "b", "y", None)]),
        ("1:x 1:y", [("u/1", "a", "x", None), ("u/2", "b", "y", None)]),
        ("2:y", [("u/1", "a", "", "untranslated"), ("u/2", "b", "y", None)]),
        ("1:x 2:y 3:z", [("u/1", "a", "x", None), ("u/2", "b", "y", None), ("u/3", "", "z", None)]),
        ("1:x 2a:y 2b:z", [("u", "a b", "x y z", None)]),
        ("7:xy", [("u", "a b", "xy", None)]),
        ("1:x 2:y z", [("u", "a b", "x y z", None)]),
        ("x y", [("u", "a b", "x y", None)]),
    ],
)
def test_no_target_segment_is_lost(target, expected, write):
    segmented = f"<seg-source>{build_markers('1:a 2:b')}</seg-source>"
    text = build_version_1(build_unit("a b", build_markers(target), children=segmented))
    assert summarize_segments(read_segments(write("a.xlf", text))) == expected


@pytest.mark.parametrize(
    ("unit", "expected"),
    [
        (build_unit(attributes='m:confirmed="2"'), "approved"),
        (build_unit(attributes='m:confirmed="0" m:locked="false"'), None),
        (build_unit(attributes='m:confirmed="1" m:locked="true"'), "locked"),
        (build_unit(attributes='mq:status="Proofread"'), "approved"),
        (build_unit(attributes='mq:status="ManuallyConfirmed"'), "approved"),
        (build_unit(attributes='mq:status="MachineTranslated"'), None),
        (build_unit("a", "a", 'mq:status="NotStarted"'), "untranslated"),
        *(
            (build_unit(children=f"<iws:segment-metadata>{status}</iws:segment-metadata>"), reason)
            for status, reason in [
                ('<iws:status lock_status="locked"/>', "locked"),
                ('<iws:status lock_status="unlocked"/>', None),
            ]
        ),
        (build_unit('<g id="1">a</g> %s', '<x id="2"/> '), "untranslated"),
        (build_unit("\u200b", "\xa0", 'approved="yes"'), "no text"),
        ('<trans-unit id="u"><target>Tür</target></trans-unit>', "no source"),
        ('<trans-unit id="u"/>', "no text"),
    ],
)
def test_skipped_units_have_a_reason_and_no_flag(unit, expected, write):
    (segment,) = read_segments(write("a.xlf", build_version_1(unit, PHRASE_NAMESPACE)))
    assert (segment.skipped, segment.tags_differ) == (expected, False)


def test_segment_ids_are_unique(write):
    segments = "".join(build_segment(attributes=a) for a in ('id="2"', "", "", 'id="2"'))
    path = write("a.xlf", build_version_2(f'<unit id="u">{segments}</unit>'))
    assert [segment.id for segment in read_segments(path)] == ["u/2", "u/#2", "u/3", "u/4"]
    file = f'<file original="a"><body>{build_unit()}</body></file>'
    path = write("b.xlf", f"<xliff>{file * 2}</xliff>")
    assert [segment.id for segment in read_segments(path)] == ["a/u", "a#2/u"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (build_version_1(build_unit(attributes='maxwidth="9" size-unit="char"')), ["9"]),
        (build_version_1(build_unit(attributes='maxwidth="9"')), [None]),  # pixels
        (build_version_1(f'<group maxwidth="9" size-unit="char">{build_unit()}</group>'), ["9"]),
        (build_version_1(build_unit(attributes='mq:maxlengthchars="-1"')), [None]),
        *(
            (
                build_version_2(
                    f'{profiles}<unit id="u" slr:sizeRestriction="{limit}">{body}</unit>'
                ),
                expected,
            )
            for profiles, limit, body, expected in [
                (
                    '<slr:profiles generalProfile="xliff:codepoints"/>',
                    "2,9",
                    build_segment(),
                    ["9"],
                ),
                ('<slr:profiles generalProfile="tool:pixels"/>', "9", build_segment(), [None]),
                ("", "2,*", build_segment(), [None]),
                ("", "9", build_segment("abc") + build_segment("abcde"), ["4", "6"]),
            ]
        ),
    ],
)
def test_fields_have_the_languages_and_the_length_limit(text, expected, write):
    fields = [segment.fields for segment in read_segments(write("a.xlf", text))]
    assert [row.get("max_length") for row in fields] == expected
    assert (fields[0]["source_language"], fields[0]["language"]) == ("en", "de")


@given(st.lists(st.text(st.characters(categories=["L", "N", "P", "S", "Zs"]), max_size=9)))
def test_text_is_read_back_through_any_tags(tmp_path_factory, pieces):
    target = "".join(f'<g id="{index}">{escape(piece)}</g>' for index, piece in enumerate(pieces))
    path = tmp_path_factory.getbasetemp() / "property.xlf"
    path.write_text(build_version_1(build_unit(target=target)), encoding="utf-8")
    expected = "".join(pieces)
    assert read_segments(path)[0].mt == (expected if has_text(expected) else "")


def estimate_by_text(segment):
    if segment.skipped:
        return Estimate(skipped=segment.skipped)
    is_good = segment.mt == "good"
    return Estimate(
        score=0.9 if is_good else 0.4, hter=0.1 if is_good else 0.6, skip_review=is_good
    )


def mark_file(path, estimate_segment=estimate_by_text):
    document = open_document(path)
    document.mark_review_state = True
    return write_copy(document, estimate_segment)


MARKED_SAMPLES = {
    "1.2": build_version_1(
        build_unit(target="good").replace("<target>", '<target state="needs-review-translation">')
        + build_unit(target="bad")
        + "".join(
            build_unit(
                "a b",
                build_markers(target),
                children=f"<seg-source>{build_markers('1:a 2:b')}</seg-source>",
            )
            for target in ("1:good 2:good", "1:good 2:bad", "1:good")
        )
    ),
    "2.1": build_version_2(
        f"""<unit id="a">{build_segment("good", 'state="translated"')}"""
        f"{build_segment('bad')}</unit>"
        f'<unit id="b">{build_segment("good")}</unit>'
    ),
}


def test_version_1_marks_a_target_only_if_all_of_its_segments_skip_review(write):
    root = etree.fromstring(mark_file(write("a.xlf", MARKED_SAMPLES["1.2"])))
    states = [target.get("state") for target in root.iterfind(".//{*}trans-unit/{*}target")]
    assert states == ["final", None, "final", None, None]
    matches = [(e.get("mid"), e.get("match-quality"), e[0].text) for e in root.iter("{*}alt-trans")]
    assert matches[:3] == [(None, "90", "good"), (None, "40", "bad"), ("1", "90", "good")]


def test_version_2_marks_segments_and_rates_units(write):
    root = etree.fromstring(mark_file(write("a.xlf", MARKED_SAMPLES["2.1"])))
    assert [segment.get("state") for segment in root.iter("{*}segment")] == ["final", None, "final"]
    units = list(root.iter("{*}unit"))
    assert [unit.get(f"{ITS}locQualityRatingScore") for unit in units] == ["40.0", "90.0"]
    assert units[0].get(f"{ITS}annotatorsRef") == "localization-quality-rating|comet-sauqe"


def test_an_existing_quality_rating_is_kept(write):
    rating = f'xmlns:its="{ITS[1:-1]}" its:locQualityRatingScore="5"'
    path = write("a.xlf", build_version_2(f'<unit id="u" {rating}>{build_segment()}</unit>'))
    assert b'its:locQualityRatingScore="5"' in mark_file(path)


@pytest.mark.parametrize("version", MARKED_SAMPLES)
def test_a_marked_copy_is_scored_again_and_its_states_are_restored(version, write):
    def list_states(content):
        return etree.fromstring(content).xpath("//@state | //@*[contains(name(), 'uality')]")

    original = write("a.xlf", MARKED_SAMPLES[version])
    marked = write("marked.xlf", mark_file(original))
    assert summarize_segments(read_segments(marked)) == summarize_segments(read_segments(original))
    assert mark_file(marked) == marked.read_bytes()
    unmarked = write_copy(open_document(marked), estimate_by_text)
    assert list_states(unmarked) == list_states(original.read_bytes()) != []


def test_a_state_that_a_reviewer_set_is_an_approval(write):
    copy = write_copy(open_document(write("a.xlf", MARKED_SAMPLES["2.1"])), estimate_by_text)
    approved = write("b.xlf", copy.replace(b'"translated"', b'"final"'))
    assert read_segments(approved)[0].skipped == "approved"


def test_findings_are_read_back_from_a_note(write):
    estimate = Estimate(score=0.5, hter=0.5, findings=[Finding("links", "lost ?a=1; b=2\n")])
    copy = write_copy(
        open_document(write("a.xlf", build_version_1(build_unit()))), lambda _: estimate
    )
    (segment,) = read_segments(write("b.xlf", copy))
    assert segment.fields["sauqe_findings"] == "links: lost ?a=1; b=2 "
