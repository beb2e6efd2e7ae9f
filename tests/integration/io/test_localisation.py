"""Localisation files through the commands, and public XLIFF samples."""

import json
import re
import tarfile

import pytest
from lxml import etree

from comet_sauqe.data.qe_data import read_corpus
from comet_sauqe.errors import SauqeError
from comet_sauqe.estimate import Estimate, Finding
from comet_sauqe.io.formats.registry import open_aligned_document, open_document
from comet_sauqe.io.results import compute_text_digest
from tests.commands import call_command
from tests.unit.io.localization import (
    FILES,
    read_fixture,
    read_segments,
    summarize_segments,
    write_copy,
)

XML_NAMES = ["job.xlf", "job2.xlf", "memory.tmx", "wmt.xml"]
CASES = FILES / "cases"


def serialize_without_results(path):
    if path.suffix == ".po":
        return re.sub(r"#\. comet-sauqe.*\n", "", path.read_text(encoding="utf-8"))
    tree = etree.parse(path)
    ours = "//*[@from='comet-sauqe' or @category='comet-sauqe' or starts-with(@type, 'x-sauqe')]"
    for query in ours, "//*[local-name() = 'notes' and not(*)]":
        for element in tree.xpath(query):
            element.getparent().remove(element)
    text = re.sub(r' sauqe_\w+="[^"]*"|<\?comet-sauqe.*\?>', "", etree.tostring(tree).decode())
    return re.sub(r">\s*\n\s*<", "><", text)


@pytest.mark.parametrize("name", [*XML_NAMES, "messages.po"])
def test_a_copy_gains_the_scores_and_nothing_else(name, score, tmp_path):
    copy, second_copy = tmp_path / name, tmp_path / f"second-{name}"
    results = score(FILES / name, "--words")
    score(FILES / name, "--words", "-o", copy)
    assert serialize_without_results(copy) == serialize_without_results(FILES / name)
    written = [segment.fields.get("sauqe_hter") for segment in read_segments(copy)]
    assert written == [None if row["hter"] is None else f"{row['hter']:.6f}" for row in results]
    for segment in read_segments(copy):
        assert segment.skipped or segment.fields["sauqe_digest"] == compute_text_digest(segment)
    score(copy, "--words", "-o", second_copy)
    assert second_copy.read_bytes() == copy.read_bytes()


def test_results_are_inserted_where_the_schemas_allow(score, tmp_path):
    def list_child_names(name, path):
        return [etree.QName(child).localname for child in etree.parse(tmp_path / name).find(path)]

    score(*(FILES / name for name in XML_NAMES), CASES / "alt-trans-1.1.xlf", "-o", tmp_path)
    assert list_child_names("job.xlf", ".//{*}trans-unit")[-3:] == ["note", "alt-trans", "extra"]
    assert list_child_names("alt-trans-1.1.xlf", ".//{*}trans-unit")[2:] == ["note", "alt-trans"]
    assert list_child_names("job2.xlf", ".//{*}unit")[:2] == ["notes", "originalData"]
    assert list_child_names("memory.tmx", ".//tu")[-4:] == ["prop", "prop", "tuv", "tuv"]
    assert b"<?comet-sauqe model:" in (tmp_path / "job.xlf").read_bytes()


def test_flagged_and_skipped_units_are_counted_separately(models, score):
    flagged = [row["id"] for name in XML_NAMES for row in score(FILES / name) if "flag" in row]
    assert flagged == ["lost-tag", "f1/2"]
    summary = call_command(
        "sauqe", "score", FILES / "job.xlf", "--model", models["regressor"]
    ).stderr
    assert "Segments scored: 4," in summary and "unlike the source's: 1." in summary
    assert "1 approved, 1 not to be translated, 1 untranslated, 1 locked." in summary


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("tracked-deletion.mqxliff", [("The door is open.", "Die Tür ist offen.")]),
        ("tags-only.xlf", [("The door is open.", "Die Tür ist offen."), "no text", "no text"]),
        (
            "extra-target-segment.xlf",
            [("Stop.", "Halt."), ("Wait here.", "Warte hier."), ("", "Kauf Käse.")],
        ),
        ("character-placeholder.xlf", [("It's cold.", "Es ist kalt.")]),
        ("paired-tags.mxliff", [("Press Go now.", "Drücke Los jetzt.")]),
        ("repeated-xml-id.xlf", [("Yes", "Ja"), ("No", "Nein")]),
        ("no-source.tmx", [("The door", "Die Tür"), "no source"]),
        ("latin-1.xlf", [("The door", "Die Tür")]),
        ("latin-1.xlf --encoding latin-1", [("The door", "Die Tür")]),
    ],
)
def test_constructs_of_translation_tools_are_scored(arguments, expected, score):
    name, *flags = arguments.split()
    rows = score(CASES / name, "--words", *flags)
    segments = read_segments(CASES / name)
    assert [s.skipped or (s.src, s.mt) for s in segments] == expected
    assert [row.get("skipped") for row in rows] == [segment.skipped for segment in segments]
    assert [word["text"] for word in rows[0]["words"]][:2] == re.findall(r"\w+|\.", expected[0][1])[
        :2
    ]
    assert any("flag" in row for row in rows) == (name == "paired-tags.mxliff")


def test_units_without_text_are_outside_the_mean(models):
    result = call_command("sauqe", "score", CASES / "tags-only.xlf", "--model", models["regressor"])
    first_score = json.loads(result.stdout.splitlines()[0])["score"]
    assert f"Segments scored: 1, with a mean score of {first_score:.4f}." in result.stderr


def test_two_evaluation_sets_are_scored_into_a_copy_of_the_second(write, score, tmp_path):
    source = write("s.sgm", "<srcset><doc docid=a><seg id=1>日</seg></doc></srcset>")
    target = write(
        "t.sgm", "<tstset><doc docid=a sysid=x>\n<seg id=1>sun & < 3</seg></doc></tstset>"
    )
    (result,) = score("-s", source, "-t", target)
    score("-s", source, "-t", target, "-o", tmp_path / "scored.sgm")
    (segment,) = open_aligned_document([source, tmp_path / "scored.sgm"]).read_segments()
    assert (segment.mt, segment.fields["sauqe_hter"]) == ("sun & < 3", f"{result['hter']:.6f}")


def test_a_json_pair_gives_json_lines_with_keys_as_ids(write, score, tmp_path):
    source = write("zh.json", '{"sky": {"sun": "日", "moon": "月"}}')
    flags = "-s", source, "-t", write("en.json", '{"sky": {"sun": "sun"}}')
    rows = score(*flags)
    assert [(r["id"], r.get("skipped")) for r in rows] == [
        ("sky.sun", None),
        ("sky.moon", "untranslated"),
    ]
    for output in tmp_path / "out.json", tmp_path / "out.jsonl":
        score(*flags, "-o", output)
        assert list(map(json.loads, output.read_text(encoding="utf-8").splitlines())) == rows


def test_post_edits_are_joined_by_id(write, caplog, monkeypatch):
    edited = read_fixture("job.xlf").replace("zork", "water").replace("鱼", "雨")
    edited = edited.replace('"plain"', '"plain" approved="yes"').replace('"tags"', '"renamed"')
    monkeypatch.setattr("comet_sauqe.data.post_edits.logger.handlers", [caplog.handler])
    rows = read_corpus(FILES / f"job.xlf+{write('edited.xlf', edited)}", "train").rows
    assert [(row.pe, row.label) for row in rows] == [("sun moon water fire", 0.25), ("sun quux", 0)]
    for warning in "job.xlf: tags", "edited.xlf: renamed", "changed: lost-tag", "locked: divided":
        assert warning in caplog.text
    with pytest.raises(SauqeError, match=r"job\.xlf\+THAT_FILE"):
        read_corpus(FILES / "job.xlf", "train")
    repeated = write("repeated.xlf", edited.replace("renamed", "plain"))
    with pytest.raises(SauqeError, match="line 13: the id plain is also at"):
        read_corpus(FILES / f"job.xlf+{repeated}", "train")


@pytest.fixture(scope="module")
def samples_directory(public_data, tmp_path_factory):
    directory = tmp_path_factory.mktemp("xliff-samples")
    with tarfile.open(public_data / "xliff-samples.tar.gz") as archive:
        archive.extractall(directory, filter="data")
    return directory


def load_xliff_2_schema(samples_directory):
    """Return the core schema, with the ITS module so that its attributes are validated too."""
    schemas = samples_directory / "oasis/xliff-21/schemas"
    imports = "".join(
        f'<import namespace="{etree.parse(path).getroot().get("targetNamespace")}" '
        f'schemaLocation="{path.as_uri()}"/>'
        for path in (schemas / "xliff_core_2.0.xsd", schemas / "its.xsd")
    )
    text = f'<schema xmlns="http://www.w3.org/2001/XMLSchema">{imports}</schema>'
    return etree.XMLSchema(etree.fromstring(text))


def estimate_with_finding(segment):
    """Return an estimate that skips review or, for a skipped segment, one that needs a note."""
    if segment.skipped:
        return Estimate(skipped=segment.skipped, findings=[Finding("markup", "<b> & --")])
    return Estimate(score=0.75, hter=0.25, skip_review=True)


@pytest.mark.parametrize("mark_review_state", [False, True])
def test_copies_of_public_samples_stay_valid(samples_directory, mark_review_state, write):
    schema, read_count, valid_count = load_xliff_2_schema(samples_directory), 0, 0
    for path in sorted(samples_directory.rglob("*.*xl*f")):
        try:
            tree = etree.parse(path.open("rb"))
        except etree.XMLSyntaxError:  # an undeclared or invalid namespace
            with pytest.raises(SauqeError, match=r"line \d+: not well-formed"):
                read_segments(path)
            continue
        document = open_document(path)
        document.mark_review_state = mark_review_state
        segments = list(document.read_segments())
        assert all(s.skipped or (s.src + s.mt).strip() for s in segments), path
        assert not any(s.tags_differ for s in segments if s.skipped == "untranslated"), path
        copy = write("copy.xlf", write_copy(document, estimate_with_finding))
        copied_segments = read_segments(copy)
        assert summarize_segments(copied_segments) == summarize_segments(segments), path
        assert all(s.skipped or s.fields["sauqe_hter"] == "0.250000" for s in copied_segments), path
        read_count += 1
        if schema.validate(tree):
            assert schema.validate(etree.parse(copy)), (path, schema.error_log)
            valid_count += 1
    assert (read_count, valid_count) == (139, 91)
