"""The placeholder check: format specifiers, variables and tags must survive translation."""

import re
from collections.abc import Sequence
from itertools import count

from comet_sauqe.checks import message_format
from comet_sauqe.checks.markup import find_misnested_tag, find_tags
from comet_sauqe.checks.pair import (
    CheckInput,
    Token,
    build_finding,
    mask_tokens,
    report_differences,
    subtract_tokens,
)
from comet_sauqe.estimate import Finding

CHECK = "placeholders"

_MARKERS = "%", "{", "$", "<", "\\", " :", "(:"  # a segment without any has no placeholders
_FORMAT = r"[-+#0']{0,3} (?:[1-9]\d{0,2}|\*)? (?:\.(?:\d{1,3}|\*))? (?:hh|ll|[hlLqjzt])?"
_PLACEHOLDER = re.compile(
    r"""(?ax)
      (?P<escape> %% )
    | (?P<braces>
        \{\{\{? [^{}\n]{1,200} \}\}\}? | \{% [^{}\n]{1,200}? %\}       # {{ name }} {% tag %}
      | [$%\#]? \{ \$? (?u:[\w.\[\]-]{0,100}) (?:,-?\d+)? (?:[:!][^{}\n]{0,30})? \}  # {0:d} %{a}
      | \{\ \$?[\w.-]{1,100}\ \} )                                     # { $name }
    | (?P<named>
        % (?: \( (?u:[\w.\ -]{1,100}) \) | <\w{1,100}> ) FORMAT [a-zA-Z] # %(name)s %<name>d
      | % (?:\d+\$)? \#@\w+@ | %[A-Z][A-Z_0-9]{2,60}%                  # %#@name@ %PATH%
      | \$\(\w+\) | \\\([\w.]+\) )                                     # $(name) \(name)
    | (?P<variable> (?<![A-Z\d]) \$ [A-Za-z_]\w*+ \$? )                # $name $NAME$
    | (?P<colon> (?<![\w:/]) :[a-z_]{2,40}+ (?![\w:]) )                 # :name
    | (?P<printf> % (?: (?P<index>\d{1,3})\$ | \[(?P<go_index>\d{1,3})\] )?
        (?P<specifier> FORMAT [diuoxXfFeEgGaAcsSprqvw@] ) )            # %s %1$d %lu %@
    | (?P<qt> %L? (?: [1-9]\d? (?![.,]?\d) | n (?![a-z]) ) )           # %1 %L1 %n
    """.replace("FORMAT", _FORMAT)
)
_DATE_FORMAT = re.compile(r"(?<![%\d])%-?[YymbBHIM](?![a-zA-Z])")  # strftime
_PRECEDING_NUMBER = re.compile(r"\d\s?\Z")
_FOLLOWING_LETTER = re.compile(r"[a-z\u00df-\u024f]")
_COUNT = re.compile(r"(?i)[diun]$|count|num|\bn\b")  # a placeholder for an integer
_CURRENCY_SUFFIX = re.compile(r"\$(?:[A-Z]{1,3}|[kmb]n?)\d*")  # "5 $US", "$m"


def check_placeholders(pair: CheckInput) -> tuple[list[Finding], CheckInput]:
    """Return the findings, and `pair` with its placeholders and tags masked."""
    if not any(map(f" {pair.src}{pair.mt}".__contains__, _MARKERS)):
        return [], pair
    is_icu = message_format.is_icu_message(pair.src)
    source_tokens, tokens = _find_placeholders(pair, is_icu)
    source_tags, tags = find_tags(pair)
    source_tokens, tokens = source_tokens + source_tags, tokens + tags
    if not (source_tokens or tokens or is_icu):
        return [], pair
    if is_icu:
        findings = _compare_icu_messages(pair, source_tokens, tokens)
        source_tokens += message_format.find_syntax(pair.src)
        tokens += message_format.find_syntax(pair.mt)
    else:
        findings = _compare_tokens(pair, source_tokens, tokens)
    if not findings and (tag := find_misnested_tag(tags)) and not find_misnested_tag(source_tags):
        findings = [build_finding(CHECK, pair, "mt", tag[1:], "the tag {} is not nested correctly")]
    masked = mask_tokens(pair, source_tokens, tokens)
    return findings or _check_percent_escapes(masked), masked


def _check_percent_escapes(masked: CheckInput) -> list[Finding]:
    """A single `%` would break a format string whose source escapes each as `%%`."""
    if "%%" not in masked.src or "%" in masked.src.replace("%%", ""):
        return []
    if (index := masked.mt.replace("%%", "  ").find("%")) < 0:
        return []
    return [build_finding(CHECK, masked, "mt", (index, index + 1), '{} must be escaped as "%%"')]


def _compare_icu_messages(
    pair: CheckInput, source_tokens: list[Token], tokens: list[Token]
) -> list[Finding]:
    """Compare distinct tokens only, since the number of branches depends on the language."""
    try:
        arguments = message_format.parse_arguments(pair.mt)
    except SyntaxError as error:
        message = f"the translation is not valid ICU MessageFormat: {error}"
        return [Finding(CHECK, message, "mt", pair.mt, 0, len(pair.mt))]
    sides = source_tokens + message_format.parse_arguments(pair.src), tokens + arguments
    return _compare_tokens(pair, *(list({t.key: t for t in side}.values()) for side in sides))


def _compare_tokens(
    pair: CheckInput, source_tokens: list[Token], tokens: list[Token]
) -> list[Finding]:
    missing, added = subtract_tokens(source_tokens, tokens), subtract_tokens(tokens, source_tokens)
    expected = sorted(pair.src[start:end] for start, end in missing)
    if added and expected == sorted(pair.mt[start:end] for start, end in added):
        message = "{} is out of order; number the arguments, as in %2$s, to reorder them"
        return [build_finding(CHECK, pair, "mt", added[0], message)]
    if not added or not missing or len(missing) != len(added):
        # One lost or added specifier shifts the index of every later one, so compare by text.
        by_text = [
            [token._replace(key=text[token.start : token.end]) for token in side]
            for text, side in ((pair.src, source_tokens), (pair.mt, tokens))
        ]
        lost, new = subtract_tokens(*by_text), subtract_tokens(*by_text[::-1])
        if 0 < len(lost + new) < len(missing + added):
            missing, added = lost, new
    if pair.plural_count and len(missing) == 1 and not added:  # "one file" for "%d file"
        is_count = len(source_tokens) == 1 or _COUNT.search(pair.src[slice(*missing[0])])
        missing = [] if is_count and pair.src[missing[0][0]] != "<" else missing
    return report_differences(CHECK, pair, missing, added)


def _find_placeholders(pair: CheckInput, is_icu: bool) -> tuple[list[Token], list[Token]]:
    """Return the placeholders of each side. An ambiguous one needs its like on the other side."""
    ignored = {"escape", "braces"} if is_icu else {"escape"}
    sides = [list(_PLACEHOLDER.finditer(text)) for text in (pair.src, pair.mt)]
    if not _has_qt_placeholders(pair, sides[0]):
        ignored.add("qt")
    sides = [[match for match in side if match.lastgroup not in ignored] for side in sides]
    if _DATE_FORMAT.search(pair.src):  # each locale has its own order and fields
        sides = [[m for m in side if not m["printf"] or m["specifier"] == "s"] for side in sides]
    # French puts a space before a colon, so only the source can establish ":name".
    candidates = sides[0] + [match for match in sides[1] if not match["colon"]]
    certain = {match[0] for match in candidates if not _is_ambiguous(match)}
    source_tokens, tokens = (
        _build_tokens([match for match in side if match[0] in certain], is_icu) for side in sides
    )
    return source_tokens, tokens


def _has_qt_placeholders(pair: CheckInput, source_matches: Sequence[re.Match[str]]) -> bool:
    """Turkish writes 20 percent as `%20`, so Qt's arguments must be numbered from 1."""
    names = {match[0].lstrip("%L") for match in source_matches if match["qt"]}
    return bool(names & {"1", "n"}) and not pair.source_language.startswith("tr")


def _is_ambiguous(match: re.Match[str]) -> bool:
    """Return whether `match` may be ordinary text, such as "20%off", "5 %-a" or "$US"."""
    text, (start, end) = match.string, match.span()
    if match["variable"]:
        return bool(_CURRENCY_SUFFIX.fullmatch(match[0]))
    if match["colon"]:
        return text[start - 1 : start] not in ("", " ", "(")
    if not match["printf"] or match["index"] or match["go_index"]:
        return False
    is_common = match[0] in ("%s", "%d", "%@")
    before = _PRECEDING_NUMBER.search(text, max(0, start - 2), start)
    if _FOLLOWING_LETTER.match(text, end):
        return bool(before) or not is_common
    is_url_escape = re.fullmatch(r"%\d[AEF]", match[0])
    return bool(is_url_escape or (before and not is_common and match[0][1] in "-'aeo"))


def _build_tokens(matches: Sequence[re.Match[str]], is_icu: bool) -> list[Token]:
    """Number the unnumbered printf specifiers, so that `%s %d` equals `%2$d %1$s`."""
    tokens, implicit_indices = [], count(1)
    for match in matches:
        key = match[0].replace(" ", "") if match["braces"] else match[0]
        if match["printf"] and not is_icu:
            index = match["index"] or match["go_index"] or next(implicit_indices)
            key = f"%{index}${match['specifier']}"
        tokens.append(Token(key, *match.span()))
    return tokens
