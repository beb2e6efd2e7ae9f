"""HTML and XML tags that are written in a segment's text. Part of the placeholder check."""

import re
from collections.abc import Sequence

from comet_sauqe.checks.pair import CheckInput, Token

_TAG = re.compile(
    r"<(?P<close>/?)(?P<name>[A-Za-z][\w:.-]*+|\d{1,3})(?P<rest>(?:\s[^<>]{0,500}|/)?)>", re.ASCII
)
_VOID_ELEMENTS = frozenset(["br", "hr", "img", "input", "link", "meta", "wbr"])
_ELEMENTS = _VOID_ELEMENTS | frozenset(
    "a abbr b big blockquote button cite code dd del div dl dt em font h1 h2 h3 h4 "  # noqa: SIM905
    "h5 h6 i ins kbd li mark ol p pre q s samp small span strong sub sup table td th tr tt u ul "
    "var".split()
)


def find_tags(pair: CheckInput) -> tuple[list[Token], list[Token]]:
    """Return the tags of each side, with keys such as `<b>`, `</b>` and `<br/>`.

    Text in angle brackets, such as `<Enter>` or `<file name>`, is not a tag unless it is an HTML
    element, has attributes, or is closed on either side.
    """
    sides = list(_TAG.finditer(pair.src)), list(_TAG.finditer(pair.mt))
    names = _ELEMENTS | {match["name"] for side in sides for match in side if match["close"]}
    source_tags, tags = ([tag for m in side if (tag := _parse_tag(m, names))] for side in sides)
    return source_tags, tags


def _parse_tag(match: re.Match[str], element_names: frozenset[str]) -> Token | None:
    name, rest = match["name"], match["rest"]
    if name.lower() in _VOID_ELEMENTS and not match["close"]:
        is_element = not rest.strip(" /") or "=" in rest
        return Token(f"<{name.lower()}/>", *match.span()) if is_element else None
    if rest.endswith("/"):
        return Token(f"<{name}/>", *match.span())
    if match["close"] or "=" in rest or (name in element_names and not rest.strip()):
        name = name.lower() if name.lower() in _ELEMENTS else name
        return Token(f"<{match['close']}{name}>", *match.span())
    return None


def find_misnested_tag(tags: Sequence[Token]) -> Token | None:
    """Return the first closing tag that does not close the innermost open element.

    An element that is not closed anywhere in `tags` is ignored, as HTML allows for `<li>`.
    """
    keys = {tag.key for tag in tags}
    open_elements: list[str] = []
    for tag in tags:
        if not tag.key.startswith("</"):
            if (closing_key := f"</{tag.key[1:]}") in keys:
                open_elements.append(closing_key)
        elif f"<{tag.key[2:]}" in keys and open_elements[-1:] != [tag.key]:
            return tag
        elif open_elements[-1:] == [tag.key]:
            open_elements.pop()
    return None
