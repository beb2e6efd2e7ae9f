"""Formatting an estimate for a terminal."""

import regex

from comet_sauqe.estimate import Estimate
from comet_sauqe.segment import Segment
from comet_sauqe.text.tags import GAPS, WORDS

_COLOR_MARKERS = "\x1b[1;4;31m", "\x1b[0m"  # bold, underlined and red
_PLAIN_MARKERS = "[", "]"
# A terminal would interpret these characters if they were in the user's text.
_CONTROL_CHARACTER = regex.compile(r"[\p{Cc}\p{Zl}\p{Zp}]")


def highlight_estimate(segment: Segment, estimate: Estimate, use_color: bool) -> str:
    """Return one line with the id, the HTER (or else the score), the translation and any findings.

    BAD words and gaps are marked with ANSI codes if `use_color` is set, and otherwise in brackets.
    """
    opening, closing = _COLOR_MARKERS if use_color else _PLAIN_MARKERS
    text, offset = _CONTROL_CHARACTER.sub(" ", segment.mt), 0
    parts: list[str] = []
    bad_words = estimate.list_bad_words(GAPS) + estimate.list_bad_words(WORDS)
    for start, end in sorted((word.start, word.end) for word in bad_words):
        parts += text[offset:start], opening, text[start:end] or "^", closing
        offset = end
    value = estimate.score if estimate.hter is None else estimate.hter
    notes = [estimate.flag, *(f"{f.check}: {f.message}" for f in estimate.findings)]
    cells = (
        _CONTROL_CHARACTER.sub(" ", segment.id or ""),
        estimate.skipped or f"{value:.2f}",
        "".join(parts) + text[offset:],
        *(_CONTROL_CHARACTER.sub(" ", f"({note})") for note in notes if note),
    )
    return "  ".join(filter(None, cells))
