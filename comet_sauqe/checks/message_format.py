"""ICU MessageFormat. Part of the placeholder check."""

import re
from collections.abc import Iterator
from typing import Any

from pyicumessageformat import Parser

from comet_sauqe.checks.pair import Token

_TYPES = "plural|selectordinal|select|number|date|time|spellout|ordinal|duration"
_TYPED_ARGUMENT = re.compile(rf"\{{\s*+\w++\s*+,\s*+(?:{_TYPES})\s*+[,}}]")
_SYNTAX = re.compile(
    r"\{\s*+\w++\s*+,\s*+\w++|offset:\s*+\d+|(?<![\w=])=?\w++\s*+(?=\{)|\{\w+\}"
    r"|(?<![\w.,])[01](?![.,]?\d)"  # the count in a branch such as "=1 {1 file}"
)
_PLURAL_SELECTOR = re.compile(r"zero|one|two|few|many|other|=\d+(\.\d+)?")
_PARSER = Parser({"include_indices": True})


def is_icu_message(text: str) -> bool:
    """Return whether `text` is valid MessageFormat with an argument that has a type."""
    if not _TYPED_ARGUMENT.search(text):
        return False
    try:
        parse_arguments(text)
    except SyntaxError:
        return False
    return True


def parse_arguments(text: str) -> list[Token]:
    """Return the arguments of a message, with keys that a translation must reproduce.

    Languages differ in their plural categories, so only a `select` has its selectors in its key.

    Raises:
        SyntaxError: If `text` is not valid MessageFormat.
    """
    return list(_list_arguments(_PARSER.parse(text)))


def _list_arguments(nodes: list[Any]) -> Iterator[Token]:
    for node in nodes:
        if isinstance(node, str):
            continue
        argument_type, branches = node.get("type", ""), node.get("options", {})
        details: object = node.get("offset")
        if argument_type == "select":
            details = sorted(branches)
        elif invalid := [name for name in branches if not _PLURAL_SELECTOR.fullmatch(name)]:
            raise SyntaxError(f"{invalid[0][:40]!r} is not a plural category")
        elif argument_type == "number":
            details = node.get("format")  # percent or currency changes the value that is shown
        # `#`, `{n}` and `{n, number}` all show the argument.
        is_plain = argument_type in ("", "number") and not details
        key = node["name"] if is_plain else f"{node['name']} {argument_type} {details}"
        yield Token(key, node["start"], node["end"])
        for branch in branches.values():
            yield from _list_arguments(branch)


def find_syntax(text: str) -> list[Token]:
    """Return the argument names, types and selectors of a message, for masking."""
    return [Token("", *match.span()) for match in _SYNTAX.finditer(text)]
