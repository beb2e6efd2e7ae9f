"""The link check: URLs, e-mail addresses and domain names must be copied unchanged."""

import re

from comet_sauqe.checks.pair import (
    UNSPACED_SCRIPTS,
    CheckInput,
    Token,
    mask_tokens,
    report_differences,
    subtract_tokens,
)
from comet_sauqe.estimate import Finding

CHECK = "links"

_LETTER = rf"[^\W{UNSPACED_SCRIPTS}]"
_DOT_IN_WORD = re.compile(r"\.[^\W\d]{2}")
_LINK = re.compile(
    rf"""(?xi) (?<![a-z0-9_.+-]) (?:
        (?P<host> (?: (?:https?|s?ftps?|wss?):// | www\. ) (?:{_LETTER}|[-.:@%{{}}$])++ )
        (?P<path> [/?\#] (?:{_LETTER}|[-.~:/?\#@!$&*+,;=%(){{}}])*+ )?
      | [a-z0-9_.+-]++ @ (?:{_LETTER}|-)++ (?: \. (?:{_LETTER}|-)++ )++
      | (?:[a-z0-9-]++\.){{1,5}} (?-i:com|org|net|[a-z]{{2}}) (?P<bare_path>/[a-z0-9_./?=&%\#-]++)
      | (?P<domain> (?:[a-z0-9-]++\.){{1,5}} (?-i:com|org|net|edu|gov|io|co\.uk) ) (?![a-z0-9])
    )"""
)
_CASE_SUFFIX = re.compile(r"[-:][^\W\d]{1,5}")  # as in Hungarian "example.com-on"


def check_links(pair: CheckInput, masked: CheckInput) -> tuple[list[Finding], CheckInput]:
    """Return the findings for `pair`, and its copy `masked` with the links masked too."""
    source_links, links = _find_links(pair.src), _find_links(pair.mt)
    if not (source_links or links):
        return [], masked
    source_keys = {link.key for link in source_links}
    links = [_strip_case_suffix(link, source_keys) for link in links]
    missing, added = subtract_tokens(source_links, links), subtract_tokens(links, source_links)
    if not (missing and added):  # a bare domain is also a name, which may be transliterated
        missing = [span for span in missing if not _is_bare_domain(pair.src[slice(*span)])]
        added = [span for span in added if not _is_bare_domain(pair.mt[slice(*span)])]
    return report_differences(CHECK, pair, missing, added), mask_tokens(masked, source_links, links)


def _find_links(text: str) -> list[Token]:
    if not ("://" in text or "@" in text or _DOT_IN_WORD.search(text)):
        return []
    links = []
    for match in _LINK.finditer(text):
        link = _strip_punctuation(match[0])
        path = match["path"] or match["bare_path"] or ""  # only this is case-sensitive
        host_length = len(match[0]) - len(path)
        key = link[:host_length].lower() + link[host_length:]
        key = key.removesuffix("/") if path else key
        links.append(Token(key, match.start(), match.start() + len(link)))
    return links


def _strip_punctuation(link: str) -> str:
    """Remove the sentence's punctuation, and any bracket that was opened before the link."""
    excess = {")": link.count(")") - link.count("("), "}": link.count("}") - link.count("{")}
    end = len(link)
    while link[end - 1] in ".,;:!?*(" or excess.get(link[end - 1], 0) > 0:
        end -= 1
        excess[link[end]] = excess.get(link[end], 0) - 1
    return link[:end]


def _strip_case_suffix(link: Token, source_keys: set[str]) -> Token:
    index = max(link.key.rfind("-"), link.key.rfind(":"))
    stem = link.key[:index]
    if link.key in source_keys or stem not in source_keys:
        return link
    has_path = "/" in stem.replace("://", "")
    return (
        link._replace(key=stem)
        if not has_path and _CASE_SUFFIX.fullmatch(link.key, index)
        else link
    )


def _is_bare_domain(link: str) -> bool:
    return bool((match := _LINK.match(link)) and match["domain"])
