"""An estimate as the text of a note or comment: `score=0.9; hter=0.1`."""

import re
from collections.abc import Iterable, Mapping

from comet_sauqe.estimate import Estimate
from comet_sauqe.io.results import RESULT_COLUMNS, flatten_estimate, format_cell
from comet_sauqe.segment import Segment

AUTHOR = "comet-sauqe"  # distinguishes our notes from the user's
COMMENT_PREFIX = f"{AUTHOR}: "

_NAMES = "|".join(name.removeprefix("sauqe_") for name in RESULT_COLUMNS)
_CELL = re.compile(rf"({_NAMES})=(.*?)(?:; (?=(?:{_NAMES})=)|\Z)", re.DOTALL)
# Characters that would end a one-line comment, or that XML cannot represent.
_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x85\u2028\u2029\ufffe\uffff]")


def format_note(estimate: Estimate | None, segment: Segment | None) -> str:
    """Return the `estimate` for `segment` as one line, or "" if there is nothing to record."""
    cells = flatten_estimate(estimate, segment).items()
    text = "; ".join(f"{name.removeprefix('sauqe_')}={format_cell(value)}" for name, value in cells)
    return _CONTROL_CHARACTER.sub(" ", text)


def parse_note(text: str) -> dict[str, str]:
    """Return the cells that `format_note` wrote in `text`, keyed by result column."""
    return {f"sauqe_{name}": value for name, value in _CELL.findall(text)} if text else {}


def replace_comment_lines(
    lines: Iterable[str], old_numbers: set[int], notes: Mapping[int, list[str]], marker: str
) -> Iterable[str]:
    """Yield `lines` without the comments of an earlier run, and with new ones.

    Args:
        lines: The lines of a file, with their line endings.
        old_numbers: The 1-based numbers of the lines to omit.
        notes: The notes to write before each line number.
        marker: The characters that start a comment, such as "#".
    """
    newline = "\n"
    for number, line in enumerate(lines, 1):
        if number == 1:
            newline = "\r\n" if line.endswith("\r\n") else "\n"
            if line.startswith("\ufeff"):
                yield "\ufeff"
                line = line[1:]
        for note in filter(None, notes.get(number, ())):
            yield f"{marker} {COMMENT_PREFIX}{note}{newline}"
        if number not in old_numbers:
            yield line
