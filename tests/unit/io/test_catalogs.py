"""gettext PO, and the pairs of files that are joined by key."""

import json
from pathlib import Path

import javaproperties
import pytest
from babel.messages import Catalog, pofile
from hypothesis import given
from hypothesis import strategies as st

from comet_sauqe.errors import SauqeError
from comet_sauqe.estimate import Estimate, Finding
from comet_sauqe.io.formats.catalogs.locales import infer_languages
from comet_sauqe.io.formats.catalogs.plurals import group_counts_by_form
from comet_sauqe.io.formats.document import ReadOptions
from comet_sauqe.io.formats.registry import open_aligned_document, open_document
from comet_sauqe.io.formats.units import has_text
from tests.unit.io.localization import (
    FILES,
    read_fixture,
    read_segments,
    summarize_segments,
    write_copy,
)

ESTIMATE = Estimate(score=0.75, hter=0.25, findings=[Finding("markup", "lost --\n€-")])
TEXTS = st.text(st.characters(codec="utf-8", min_codepoint=9), max_size=12).filter(has_text)


def list_line_numbers(segments):
    return [int(segment.location.rpartition(" ")[2]) for segment in segments]


def remove_our_comments(content):
    return b"".join(line for line in content.splitlines(True) if b"comet-sauqe" not in line)


def test_po_has_a_segment_for_each_msgstr():
    segments = read_segments(FILES / "messages.po")
    assert summarize_segments(segments) == [
        ("日月", "日月", 'sun "moon"\n', None),
        ("menu|日月", "日月", "zork moon", None),
        ("鱼[0]", "%d 鱼", "%d fish", None),
        ("鱼[1]", "%d 鱼", "%d blip", None),
        ("鱼[2]", "%d 鱼", "", "untranslated"),
        ("山", "山", "hill", None),
    ]
    assert list_line_numbers(segments) == [16, 24, 29, 30, 31, 38]
    languages = {"language": "sr-Latn-RS", "source_language": "zh"}
    assert (segments[0].fields, segments[-1].fields) == (
        languages | {"max_length": "20"},
        languages,
    )


@pytest.mark.parametrize(
    ("rule", "translations", "expected"),
    [
        ("n != 1", ["Eine Datei", "%d Dateien"], [("One file", "1"), ("%d files", None)]),
        ("n != 1", ["%d Datei"], [("%d files", "1")]),
        ("n > 1", ["Un fichier"], [("One file", None)]),
        ("0", ["%d 个文件"], [("%d files", None)]),
        ("n%10 != 1", ["Один файл"], [("%d files", None)]),
        ("n<2 ? n : 2", ["none", "one"], [("%d files", "0"), ("One file", "1")]),
        ("EXPRESSION", ["", ""], [("One file", "1"), ("%d files", None)]),
    ],
)
def test_each_plural_form_gets_the_source_that_it_translates(rule, translations, expected, write):
    lines = ['msgid ""', f'msgstr "Plural-Forms: nplurals=2; plural={rule};\\n"']
    lines += ['msgid "One file"', 'msgid_plural "%d files"']
    lines += [f'msgstr[{index}] "{text}"' for index, text in enumerate(translations)]
    segments = read_segments(write("a.po", lines))
    assert [(segment.src, segment.fields.get("plural_count")) for segment in segments] == expected


def test_gettext_still_compiles_plural_rules():
    """`gettext.c2py` is undocumented."""
    assert group_counts_by_form("plural=n==2 ? 1 : 0")[1] == [2]
    assert group_counts_by_form("plural=1/(n-n)")[0] == [1]


@pytest.mark.parametrize(
    ("charset", "bom", "newline"), [("UTF-8", "\ufeff", "\r\n"), ("GB2312", "", "\n")]
)
def test_a_po_copy_gains_only_comments(charset, bom, newline, write):
    text = read_fixture("messages.po").replace("UTF-8", charset).replace("\n", newline)
    original = write("a.po", (bom + text).encode(charset))
    copy = write("b.po", write_copy(open_document(original), lambda _: ESTIMATE))
    assert remove_our_comments(copy.read_bytes()) == original.read_bytes()
    assert [segment.fields["sauqe_hter"] for segment in read_segments(copy)] == ["0.250000"] * 6
    assert write_copy(open_document(copy), lambda _: ESTIMATE) == copy.read_bytes()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('msgid "a"\nmsgstr "b', "line 2: not valid PO"),
        ('msgid "a"\nmsgstr "b "c" d"', "line 2: not valid PO"),
        ('msgid "a"\nmsgid "b"\nmsgstr ""', r"line 2: not valid PO \(expected msgstr"),
        ('msgid "a"\nmsgstr[0] "b"', "line 2: not valid PO"),
        ('msgid "a"\nmsgstr "b"\n<<<<<<< HEAD', "line 3: not valid PO"),
        ("", "a.po is empty"),
        ('msgid "a"', "line 1: not valid PO .the last entry has no msgstr"),
        ('msgid "a"\nmsgstr "C:\\q"', r"line 2: invalid escape sequence \\q"),
        ('msgid ""\nmsgstr "Content-Type: text/plain; charset=nothing"', "cannot be read as"),
    ],
)
def test_invalid_po_is_refused(text, message, write):
    with pytest.raises(SauqeError, match=message):
        read_segments(write("a.po", text))


def test_po_escapes_may_be_bytes_and_the_directory_may_name_the_language(write):
    (segment,) = read_segments(write("de/LC_MESSAGES/a.po", 'msgid "a"\nmsgstr "T\\303\\xbcr"'))
    assert (segment.mt, segment.fields) == ("Tür", {"language": "de"})


@given(st.dictionaries(TEXTS, TEXTS, max_size=4))
def test_what_libraries_write_is_read_back(tmp_path_factory, messages):
    directory, catalog = tmp_path_factory.getbasetemp(), Catalog()
    for source, translation in messages.items():
        catalog.add(source, translation)
    with (directory / "a.po").open("wb") as stream:
        pofile.write_po(stream, catalog, width=10)
    assert {s.src: s.mt for s in read_segments(directory / "a.po")} == messages
    for suffix, serialize in ("json", json.dumps), ("properties", javaproperties.dumps):
        paths = [directory / f"{side}.{suffix}" for side in ("source", "target")]
        paths[0].write_text(serialize({key: key for key in messages}))
        paths[1].write_text(serialize(dict(reversed(messages.items()))))
        assert {s.src: s.mt for s in open_aligned_document(paths).read_segments()} == messages


def open_pair(write, files, **options):
    paths = [write(name, content) for name, content in files.items()]
    return open_aligned_document(paths, ReadOptions(**options))


def test_json_is_joined_by_path_and_no_key_is_dropped(write):
    source = '{"menu": {"open": "Open", "save": "Save"},\n"days": ["Mon", "Tue"], "size": 3}'
    target = (
        '\ufeff{"days": [\n"Mo", null], "old": "Alt",\n'
        '"menu": {"open": "Auf",\n"open":\n"\\"Öffnen\\""}}'
    )
    segments = list(open_pair(write, {"en.json": source, "de.json": target}).read_segments())
    assert summarize_segments(segments) == [
        ("menu.open", "Open", '"Öffnen"', None),
        ("menu.save", "Save", "", "untranslated"),
        ("days.0", "Mon", "Mo", None),
        ("days.1", "Tue", "", "untranslated"),
        ("old", "", "Alt", "no source"),
        ("menu.open", "Open", "Auf", "duplicate key"),
    ]
    assert list_line_numbers(segments) == [5, 1, 2, 2, 2, 3]
    assert "de.json" in segments[0].location and "en.json" in segments[1].location
    assert segments[0].fields == {"source_language": "en", "language": "de"}


@pytest.mark.parametrize(
    ("language", "target", "expected"),
    [
        (
            "ru",
            {"f_one": "{n} a", "f_few": "b"},
            [("{n} files", None), ("{n} files", "untranslated"), ("{n} files", None)],
        ),
        ("zh", {"f_other": "a"}, [("A file", "not to be translated"), ("{n} files", None)]),
        ("de", {"f_other": "a"}, [("A file", "untranslated"), ("{n} files", None)]),
    ],
)
def test_plural_categories_differ_between_languages(language, target, expected, write):
    source = json.dumps({"f_one": "A file", "f_other": "{n} files"})
    document = open_pair(write, {"en.json": source, f"{language}.json": json.dumps(target)})
    segments = list(document.read_segments())
    assert [(segment.src, segment.skipped) for segment in segments] == expected
    assert segments[0].fields.get("plural_count") == ("1" if language == "de" else None)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("app_{}.arb", '{"a": "Open", "@a": {"description": "A button"}}'),
        ("_locales/{}/messages.json", '{"a": {"message": "Open", "description": "A button"}}'),
    ],
)
def test_json_metadata_is_not_scored(name, text, write):
    document = open_pair(write, {name.format("en"): text, name.format("de"): text})
    assert [segment.skipped for segment in document.read_segments()] == [
        None,
        "not to be translated",
    ]


ANDROID_FILES = {
    "values/strings.xml": r"""<resources xmlns:xliff="urn:oasis:names:tc:xliff:document:1.2">
    <string name="app" translatable="false">Sauqe</string>
    <string name="alias">@string/app</string>
    <string name="hello">It\'s  <b>you</b>,<!-- x --> <xliff:g id="n">%1$s</xliff:g></string>
    <string name="new">New</string>
    <string-array name="days"><item>"  Mon"</item></string-array>
    <plurals name="files"><item quantity="other">%d files</item></plurals>
    <color name="red">#f00</color>
</resources>""",
    "values-pl/strings.xml": r"""<?xml version="1.0" encoding="UTF-8"?>
<resources>
    <plurals name="files">
        <item quantity="few">%d pliki</item>
        <item quantity="other">%d pliku</item>
    </plurals>
    <string-array name="days">
        <item>\uD83D\uDE00\nPon</item>
    </string-array>
    <string name="hello">To ty, %1$s</string>
</resources>
""",
}
PROPERTIES_FILES = {
    "app.properties": "# A comment\nopen = Open\nlong\\ key: One \\\n   two\nnew=New\n",
    "app_de.properties": "long\\ key Eins \\\r\n zwei\r\n! Kommentar\r\nopen=\\u00d6ffnen ä",
}


def test_android_resources_are_unescaped_and_joined(write):
    segments = list(open_pair(write, ANDROID_FILES).read_segments())
    assert summarize_segments(segments) == [
        ("app", "Sauqe", "", "not to be translated"),
        ("alias", "@string/app", "", "not to be translated"),
        ("hello", "It's you, %1$s", "To ty, %1$s", None),
        ("new", "New", "", "untranslated"),
        ("days.0", "  Mon", "😀\nPon", None),
        ("files.other", "%d files", "%d pliku", None),
        ("files.few", "%d files", "%d pliki", None),
    ]
    assert list_line_numbers(segments) == [2, 3, 10, 5, 8, 5, 4]
    assert [segment.id for segment in segments if segment.tags_differ] == ["hello"]


def test_properties_are_unescaped_and_joined(write):
    files = {name: text.encode("latin-1") for name, text in PROPERTIES_FILES.items()}
    segments = list(open_pair(write, files, encoding="latin-1").read_segments())
    assert summarize_segments(segments) == [
        ("open", "Open", "Öffnen ä", None),
        ("long key", "One two", "Eins zwei", None),
        ("new", "New", "", "untranslated"),
    ]
    assert list_line_numbers(segments) == [4, 1, 5]


@pytest.mark.parametrize("files", [ANDROID_FILES, PROPERTIES_FILES], ids=["android", "properties"])
def test_a_copy_of_the_translation_gains_only_comments(files, write):
    name = list(files)[1]
    copy = write_copy(open_pair(write, files), lambda _: ESTIMATE)
    assert remove_our_comments(copy) == files[name].encode()
    document = open_pair(write, files | {name: copy})
    assert {s.fields.get("sauqe_hter") for s in document.read_segments() if s.mt} == {"0.250000"}
    assert all("sauqe_digest" in s.fields for s in document.read_segments() if s.mt)
    assert write_copy(document, lambda _: ESTIMATE) == copy


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"en.json": "{}", "de.json": '{\n"a" 1}'}, "de.json, line 2: not valid JSON"),
        ({"en.json": "{}", "de.json": "3"}, "expected a JSON object or array"),
        ({"en.json": "{}", "de.json": "[" * 200 + "]" * 200}, "more than 100 levels"),
        ({"en.json": "{}", "de.properties": ""}, "one other file in that format"),
        ({"en.json": "{}", "de.json": "{}", "fr.json": "{}"}, "one other file in that format"),
        ({"en.po": "", "de.po": ""}, "without -s or -t"),
        ({"a.properties": "", "b.properties": "a=1\nb=\\u12"}, "line 2: invalid escape"),
        ({"a.properties": "", "b.properties": "a=" + "b\\\n" * 2000}, "more than 1,000 lines"),
        (
            {"a.xml": "<resources/>", "b.xml": "<resources>\n<string/></resources>"},
            "line 2: .* name",
        ),
        (
            {"a.xml": "<resources/>", "b.xml": "<resources>\n&</resources>"},
            "line 2: not well-formed",
        ),
        (
            {"a.xml": "<resources/>", "b.xml": "\n<?xml version='1.0'?><resources/>"},
            "not well-formed",
        ),
    ],
)
def test_invalid_pairs_are_refused(files, message, write):
    with pytest.raises(SauqeError, match=message):
        list(open_pair(write, files).read_segments())


def test_a_monolingual_catalogue_needs_its_source(write):
    with pytest.raises(SauqeError, match="give the source file with -s"):
        open_document(write("strings.xml", "<resources/>"))


@pytest.mark.parametrize(
    ("source", "translation", "expected"),
    [
        ("en.json.gz", "pt-br.json.gz", ["en", "pt-BR"]),
        ("en/app.json", "zh_Hant_TW/app.json", ["en", "zh-Hant-TW"]),
        ("app.en.json", "app.es.json", ["en", "es"]),
        ("app.properties", "app_de.properties", ["de"]),
        ("values/strings.xml", "values-pt-rBR/strings.xml", ["pt-BR"]),
        ("values/strings.xml", "values-b+sr+Latn/strings.xml", ["sr-Latn"]),
        ("en.json", "mt.json", []),
        ("from.json", "to.json", []),
        ("app.json", "app.new.json", []),
    ],
)
def test_languages_are_inferred_from_paths(source, translation, expected):
    assert list(infer_languages(Path(source), Path(translation)).values()) == expected
