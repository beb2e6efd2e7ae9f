"""Reading a glossary from CSV, TSV or TBX."""

import csv
import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from comet_sauqe.checks.locales import load_locale, normalize_language_tag
from comet_sauqe.errors import SauqeError
from comet_sauqe.io.inputs import InputFile

SOURCE, TARGET = "source", "target"  # the keys of terms whose language the file does not state

_MAX_LINE_CHARACTERS = 100_000
_MAX_HEADER_SEARCH_ROWS = 20
_DO_NOT_TRANSLATE = "do not translate"
_COLUMN_NAMES = {
    SOURCE: {"source", "src", "term", "original", "原文"},
    TARGET: {"target", "tgt", "trg", "mt", "translation", "译文"},
    _DO_NOT_TRANSLATE: {"dnt", "donottranslate", "untranslatable", "nontranslatable"},
}
_TRUE_VALUES = {"1", "x", "y", "yes", "true", "dnt"}
_XML_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"


class Concept(NamedTuple):
    """An entry of a glossary."""

    terms: dict[str, list[str]]  # by normalized language tag, or by SOURCE and TARGET
    is_translatable: bool = True


def read_concepts(path: Path) -> tuple[list[Concept], str]:
    """Return the entries of a UTF-8 table or a TBX file, and the key of its source terms.

    Raises:
        SauqeError: If the file is malformed or has no terms.
    """
    file = InputFile(path)
    is_tbx = not {".tbx", ".xml"}.isdisjoint(map(str.lower, path.suffixes))
    concepts, source_key = _read_tbx(file) if is_tbx else _read_table(file)
    if not concepts:
        raise SauqeError(f"the glossary {path} has no terms")
    return concepts, source_key


def _normalize_term(text: str) -> str:
    return unicodedata.normalize("NFC", " ".join(text.replace("\ufeff", "").split()))


def _read_table(file: InputFile) -> tuple[list[Concept], str]:
    try:
        lines = [line.removeprefix("\ufeff") for line in file.read_raw_lines(_MAX_LINE_CHARACTERS)]
    except SauqeError as error:  # --encoding does not apply to a glossary
        raise SauqeError(str(error).partition(", or name its encoding")[0]) from None
    header_index, delimiter, keys = _find_header(file, lines)
    source_key = SOURCE if SOURCE in keys else next(k for k in keys if k and k != _DO_NOT_TRANSLATE)
    reader = csv.reader(
        lines[header_index:], delimiter=delimiter, strict=True, skipinitialspace=True
    )
    concepts = []
    try:
        header = next(reader)
        for row in reader:
            if "".join(row[len(keys) :]).strip():
                raise csv.Error(f"{len(row)} cells, but the header has {len(keys)}")
            concept = _parse_row(keys, row, source_key)
            if concept.terms and row != header:
                concepts.append(concept)
    except csv.Error as error:
        line = header_index + reader.line_num
        raise SauqeError(f"{file}, line {line}: not a valid glossary table: {error}") from None
    return concepts, source_key


def _find_header(file: InputFile, lines: Sequence[str]) -> tuple[int, str, list[str]]:
    """Return the index of the header line, its delimiter, and the key of each column."""
    for index, line in enumerate(lines[:_MAX_HEADER_SEARCH_ROWS]):
        delimiter = max(",;\t|", key=line.count)
        names = next(csv.reader([line.strip("\r\n").replace("\r", " ")], delimiter=delimiter), [])
        keys = list(map(_parse_column_name, names))
        if SOURCE in keys and TARGET in keys:  # a column such as "id" is then not a language
            keys = [key if key in _COLUMN_NAMES else "" for key in keys]
        if SOURCE in keys or len(set(keys) - {"", _DO_NOT_TRANSLATE}) > 1:
            return index, delimiter, keys
    raise SauqeError(
        f"the glossary {file} has no header; name its columns source and target, "
        "or by their languages, such as en and de"
    )


def _parse_column_name(name: str) -> str:
    """Return a key of _COLUMN_NAMES, a language tag, or an empty string for another column."""
    name = unicodedata.normalize("NFKC", name).strip(' "')
    plain = re.sub(r"\(.*\)|\[.*\]|[\W_]|(?<=.)(term|text)s?$", "", name.casefold())
    if key := next((key for key, names in _COLUMN_NAMES.items() if plain in names), None):
        return key
    if name.lower() != "id" and re.match(r"[a-zA-Z]{2}(\Z|[-_])", name):
        return normalize_language_tag(name)
    english = load_locale("en")
    languages = english.languages.items() if english else ()
    return next((tag for tag, language in languages if language.casefold() == plain), "")


def _parse_row(keys: Sequence[str], row: Sequence[str], source_key: str) -> Concept:
    terms: dict[str, list[str]] = {}
    for key, cell in zip(keys, row, strict=False):
        if key and (term := _normalize_term(cell)):
            terms.setdefault(key, []).append(term)
    is_marked = terms.pop(_DO_NOT_TRANSLATE, [""])[0].lower() in _TRUE_VALUES
    # In a table of several languages, an empty cell is only a missing term.
    has_no_target = source_key == SOURCE and list(terms) == [SOURCE]
    return Concept(terms, not (is_marked or has_no_target))


def _read_tbx(file: InputFile) -> tuple[list[Concept], str]:
    """Read TBX 2 (`martif`) or TBX 3 (`tbx`)."""
    from comet_sauqe.io.formats import markup

    root, *_ = markup.iterate_nodes(file, markup.read_markup(file), None)
    if markup.get_local_name(root) not in ("martif", "tbx"):
        raise SauqeError(
            f"{file}: the root is <{markup.get_local_name(root)}>, not <tbx> or <martif>"
        )
    concepts = []
    for entry in root.iter("{*}termEntry", "{*}conceptEntry"):
        terms: dict[str, list[str]] = {}
        for section in entry.iter("{*}langSet", "{*}langSec"):
            language = normalize_language_tag(section.get(_XML_LANGUAGE, ""))
            if language and (accepted := list(_list_accepted_terms(section))):
                terms.setdefault(language, []).extend(accepted)
        notes = entry.iter("{*}descrip", "{*}termNote")
        is_marked = any(
            note.get("type", "").lower() == "translatable"
            and (note.text or "").strip().lower() in ("no", "false")
            for note in notes
        )
        if terms:
            concepts.append(Concept(terms, not is_marked))
    languages = [language for concept in concepts for language in concept.terms]
    declared = normalize_language_tag(root.get(_XML_LANGUAGE, ""))
    return concepts, declared if declared in languages else next(iter(languages), "")


def _list_accepted_terms(section: Any) -> Iterator[str]:
    for term in section.iter("{*}term"):
        notes = " ".join(note.text or "" for note in term.getparent().iter("{*}termNote"))
        is_rejected = re.search("deprecated|superseded|notRecommended|obsolete", notes)
        if not is_rejected and (text := _normalize_term("".join(term.itertext()))):
            yield text
