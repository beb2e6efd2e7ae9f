"""Android string resources. The native form of the file and of an entry is its element."""

import re
from collections.abc import Iterator, Sequence
from typing import IO, Any

from lxml import etree

from comet_sauqe.errors import SauqeError
from comet_sauqe.io.formats import markup
from comet_sauqe.io.formats.catalogs.keyed import Entry, Key, KeyedPair
from comet_sauqe.io.formats.document import ScoredRecords
from comet_sauqe.io.formats.notes import COMMENT_PREFIX, format_note
from comet_sauqe.io.formats.units import Content
from comet_sauqe.io.inputs import InputFile
from comet_sauqe.io.results import ResultColumns

_REFERENCE = re.compile(r"\s*[@?](?:\*?[\w.]+:)?(?:\w+/)?[\w.]+\s*")
_TOKEN = re.compile(r'\\u([0-9a-fA-F]{4})|\\(.)|(")|([ \t\r\n]+)', re.DOTALL)
_ESCAPED_CHARACTERS = {"n": "\n", "t": "\t"}
_NOTE_PREFIX = f" {COMMENT_PREFIX}"


class AndroidResources(KeyedPair):
    """Each `<string>`, and each `<item>` of a `<plurals>` or `<string-array>`, is an entry."""

    format = "android"

    def parse_file(self, file: InputFile) -> tuple[list[Entry], Any]:
        root = markup.parse_tree(file, self.options.encoding, "resources")
        entries = []
        for resource in root.iterchildren("string", "plurals", "string-array"):
            for key, element in _list_strings(resource, file):
                content, raw_text = _read_content(element, file)
                is_translatable = resource.get("translatable") != "false"
                is_translatable = is_translatable and not _REFERENCE.fullmatch(raw_text)
                note = _get_note(element.getprevious())
                entries.append(
                    Entry(key, content, element.sourceline, is_translatable, note, element)
                )
        return entries, root

    def write(
        self, streams: Sequence[IO[bytes]], rows: ScoredRecords, additions: ResultColumns
    ) -> None:
        """Write the translation file, with a comment before each string that has an estimate."""
        ((_, root), _), *entries = rows
        for comment in list(filter(_get_note, root.iter(etree.Comment))):
            markup.remove_element(comment)
        for (segment, element), estimate in entries:
            if element is not None and (note := format_note(estimate, segment)):
                text = re.sub("-(?=-)", "\u2010", note)  # a comment cannot contain "--"
                markup.insert_before(element, etree.Comment(f"{_NOTE_PREFIX}{text} "))
        markup.write_tree(streams[0], root, additions.signature)


def _list_strings(resource: Any, file: InputFile) -> Iterator[tuple[Key, Any]]:
    """Yield the key and the element of each string in `resource`."""
    if not (name := resource.get("name")):
        raise SauqeError(f"{file}, line {resource.sourceline}: <{resource.tag}> has no name")
    if resource.get("product", "default") != "default":
        name += f"@{resource.get('product')}"
    if resource.tag == "string":
        yield (name,), resource
    else:
        for index, item in enumerate(resource.iterchildren("item")):
            yield (name, item.get("quantity", str(index))), item


def _get_note(node: Any | None) -> str:
    """Return the text of `node` if it is a comment of an earlier run, or else ""."""
    is_note = node is not None and node.tag is etree.Comment and node.text.startswith(_NOTE_PREFIX)
    return node.text.removeprefix(_NOTE_PREFIX).strip() if node is not None and is_note else ""


def _read_content(element: Any, file: InputFile) -> tuple[Content, str]:
    """Return the content of a string, and its text before unescaping."""
    if not len(element):
        return Content(_unescape_text(element.text or "")), element.text or ""
    if next(element.iter(etree.Entity), None) is not None:
        raise markup.build_entity_error(f"{file}, line {element.sourceline}")
    raw_text = element.xpath("string()")
    # <xliff:g> only tells translators to keep its text, and is removed at compile time.
    names = map(markup.get_local_name, element.iterdescendants(etree.Element))
    tags = sorted((name, "") for name in names if name != "g")
    return Content(_unescape_text(raw_text), tuple(tags)), raw_text


def _unescape_text(text: str) -> str:
    """Resolve escapes, remove double quotes, and collapse the whitespace outside them."""
    is_quoted = False

    def resolve_token(match: re.Match[str]) -> str:
        nonlocal is_quoted
        code, escaped, quote, whitespace = match.groups()
        if quote:
            is_quoted = not is_quoted
            return ""
        if whitespace:
            return whitespace if is_quoted else " "
        return chr(int(code, 16)) if code else _ESCAPED_CHARACTERS.get(escaped, escaped)

    text = _TOKEN.sub(resolve_token, text.strip(" \t\r\n"))
    # An escaped character outside the Basic Multilingual Plane is a surrogate pair.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
