"""TMX, read and written one unit at a time.

The first record's native form is the `<body>` element. Each other's is a `_Pairing`.
"""

from collections.abc import Collection, Iterator, Sequence
from functools import partial
from itertools import groupby, takewhile
from operator import is_not
from typing import IO, Any, NamedTuple

from lxml import etree

from comet_sauqe.errors import SauqeError
from comet_sauqe.io.formats import markup
from comet_sauqe.io.formats.document import Document, Record, ScoredRecords
from comet_sauqe.io.formats.markup import get_local_name, qualify_name
from comet_sauqe.io.formats.units import NO_SOURCE, build_segment
from comet_sauqe.io.formats.xml.inline import read_content
from comet_sauqe.io.results import RESULT_COLUMNS, ResultColumns, flatten_estimate, format_cell

MAX_UNIT_ELEMENTS = 100_000

_ANY_LANGUAGE = "*all*"
_COLUMNS_BY_PROPERTY = {f"x-{name.replace('_', '-')}": name for name in RESULT_COLUMNS}
_COLUMNS_ADVICE = "name the languages of the source and the translation with --columns"


class _Pairing(NamedTuple):
    """A child of `<body>` and, if it is a unit, the elements of one of its segments."""

    node: Any
    variants: tuple[Any, ...] = ()  # the source and the target
    property_parent: Any = None  # the unit, or one of the variants if it has several segments
    paired_variants: Collection[Any] = ()  # those of all of the unit's segments


class Tmx(Document):
    """A translation memory, with a segment for each variant in the target language."""

    format = "tmx"

    def read(self) -> Iterator[Record]:
        with self.input.open() as stream:
            nodes = self._iterate_body(stream)
            body = next(nodes)
            yield Record(None, body)
            header = body.getparent().find("{*}header")
            language = _ANY_LANGUAGE if header is None else header.get("srclang", _ANY_LANGUAGE)
            statuses: set[str | None] = set()
            for node in nodes:
                is_unit = get_local_name(node) == "tu"
                for record in (
                    self._read_unit(node, language) if is_unit else [Record(None, _Pairing(node))]
                ):
                    if record.segment:
                        statuses.add(record.segment.skipped)
                    yield record
        if statuses == {NO_SOURCE} and not self.options.columns:
            raise SauqeError(
                f"{self.input}: no unit is in the source language {language}; {_COLUMNS_ADVICE}"
            )

    def _iterate_body(self, stream: IO[bytes]) -> Iterator[Any]:
        """Yield `<body>`, and then each of its children, which is then removed from the tree."""
        nodes = markup.iterate_nodes(self.input, stream, self.options.encoding)
        root, body, element_count = next(nodes), None, 0
        markup.check_root_name(root, "tmx", self.input)
        for node in nodes:
            if get_local_name(node) not in ("tu", "body"):
                if (element_count := element_count + 1) > MAX_UNIT_ELEMENTS:
                    raise SauqeError(
                        f"{self.input}, line {node.sourceline}: above the limit of "
                        f"{MAX_UNIT_ELEMENTS:,} elements in a unit"
                    )
                continue
            element_count = 0
            if body is None:
                if (body := root.find("{*}body")) is None:
                    break
                yield body
            if node is not body and node.getparent() is not body:
                raise SauqeError(f"{self.input}, line {node.sourceline}: a unit outside <body>")
            # The parser may still append to the tail of `node`, so that stays in the tree.
            for child in list(takewhile(partial(is_not, node), body)):
                body.remove(child)
                yield child
        if body is None:
            raise SauqeError(f"{self.input} has no <body>")

    def _read_unit(self, unit: Any, header_language: str) -> Iterator[Record]:
        location = f"{self.input}, line {unit.sourceline}"
        sources, targets = self._select_variants(unit, header_language, location)
        # Each further variant is paired with the first one in the other language.
        pairs = [(sources[0], target, target) for target in targets]
        pairs += [(source, targets[0], source) for source in sources[1:]]
        if len(pairs) == 1:
            pairs = [(sources[0], targets[0], unit)]
        paired_variants = [variant for variant in sources + targets if variant is not None]
        for number, (source, target, parent) in enumerate(pairs, 1):
            parent = sources[0] if parent is None else parent
            fields = {
                _COLUMNS_BY_PROPERTY[prop.get("type")]: prop.text or ""
                for prop in _find_result_properties(parent)
            }
            for name, variant in ("source_language", source), ("language", target):
                if variant is not None:
                    fields[name] = _get_language(variant)
            source_content, target_content = (
                read_content(None if v is None else next(v.iterchildren("{*}seg"), None), location)
                for v in (source, target)
            )
            segment_id = unit.get("tuid")
            segment = build_segment(
                None if source is None else source_content,
                target_content,
                location,
                f"{segment_id}/{number}" if segment_id and len(pairs) > 1 else segment_id,
                fields,
            )
            yield Record(segment, _Pairing(unit, (source, target), parent, paired_variants))

    def _select_variants(
        self, unit: Any, header_language: str, location: str
    ) -> tuple[list[Any], list[Any]]:
        """Return the source and the target variants of `unit`, with [None] for a missing side."""
        variants: dict[str, list[Any]] = {}
        for variant in unit.iterchildren("{*}tuv"):
            variants.setdefault(_get_language(variant), []).append(variant)
        source_language, *requested = self.options.columns or [unit.get("srclang", header_language)]
        sources = _match_language(source_language, variants)
        others = [tag for tag in variants if tag not in sources]
        targets = _match_language(requested[0], others) if requested else others
        if not (sources or requested) and source_language != _ANY_LANGUAGE:
            targets = targets[:1]  # the unit is skipped, whichever is its translation
        if len(targets) > 1 or len(sources) > 1:
            raise SauqeError(f"{location}: the unit is in {', '.join(variants)}; {_COLUMNS_ADVICE}")
        return variants[sources[0]] if sources else [None], variants[targets[0]] if targets else [
            None
        ]

    def write(
        self, streams: Sequence[IO[bytes]], rows: ScoredRecords, additions: ResultColumns
    ) -> None:
        """Write the units of `rows` with their results, omitting variants that no row has."""
        rows = iter(rows)
        body = next(rows)[0].native
        root = body.getparent()
        markup.write_prolog(streams[0], root, additions.signature)
        with (
            etree.xmlfile(streams[0], encoding="UTF-8") as file,
            file.element(root.tag, root.attrib, root.nsmap),
        ):
            file.write(root.text or "", *root[: root.index(body)])
            with file.element(body.tag, body.attrib):
                file.write(body.text or "")
                for node, node_rows in groupby(rows, lambda row: row[0].native.node):
                    kept_variants = set()
                    for (segment, pairing), estimate in node_rows:
                        kept_variants.update(pairing.variants)
                        if segment and additions.names:
                            cells = flatten_estimate(estimate, segment)
                            _set_result_properties(pairing.property_parent, cells)
                    for variant in pairing.paired_variants:
                        if variant not in kept_variants:
                            markup.remove_element(variant)
                    file.write(node)
            file.write(body.tail or "", *body.itersiblings())
        markup.write_epilog(streams[0], root)


def _normalize_language(tag: str) -> str:
    return tag.lower().replace("_", "-")


def _get_language(variant: Any) -> str:
    return _normalize_language(variant.get(markup.XML_LANGUAGE) or variant.get("lang", ""))


def _match_language(language: str, tags: Collection[str]) -> list[str]:
    """Return `language` if it is in `tags`, or else the tags that add or omit a region."""
    expected = _normalize_language(language)
    if expected in tags:
        return [expected]
    related = (tag for tag in tags if tag.split("-")[0] == expected.split("-")[0])
    return [tag for tag in related if "-" not in tag or "-" not in expected]


def _find_result_properties(parent: Any) -> list[Any]:
    return [p for p in parent.iterchildren("{*}prop") if p.get("type") in _COLUMNS_BY_PROPERTY]


def _set_result_properties(parent: Any, cells: dict[str, float | str]) -> None:
    for prop in _find_result_properties(parent):
        markup.remove_element(prop)
    first_content = next(parent.iterchildren("{*}tuv", "{*}seg"), None)
    for property_type, column in _COLUMNS_BY_PROPERTY.items():
        if column in cells and first_content is not None:
            prop = parent.makeelement(qualify_name(parent, "prop"), type=property_type)
            prop.text = format_cell(cells[column])
            markup.insert_before(first_content, prop)
