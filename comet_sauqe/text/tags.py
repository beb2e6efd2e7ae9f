"""OK/BAD tags: their kinds, their files, and their projection between two tokenizations.

A word has one tag. A text of n words has n + 1 gaps, and a gap is BAD if words are missing there.
"""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

from comet_sauqe.errors import SauqeError
from comet_sauqe.text.segmentation import EOS_TOKEN, Span, find_overlaps, find_token_spans

TAG_KINDS = WORDS, GAPS, SOURCE_WORDS = "words", "gaps", "source_words"
# The kinds of tag in a file, by its suffix. WMT's `.tags` alternates gaps and words.
TAG_FILES = {
    ".tags": (GAPS, WORDS),
    ".word_tags": (WORDS,),
    ".gap_tags": (GAPS,),
    ".source_tags": (SOURCE_WORDS,),
}


class TagLabels(NamedTuple):
    """The gold tags of one kind for one text."""

    spans: list[Span]  # of the words, in the normalized text
    bad: Sequence[float]  # for each word or gap: 1 or True if BAD, or the fraction of raters


def parse_tags(line: str, kinds: Sequence[str], text: str, location: str) -> dict[str, TagLabels]:
    """Parse a line of a tag file, which tags the space-separated tokens of `text`.

    Args:
        line: OK and BAD tags. Those for a trailing `<EOS>` in `text` are optional.
        kinds: The kinds of tag that alternate in `line`, as in `TAG_FILES`.
        text: The tagged text.
        location: The file and line, for error messages.

    Raises:
        SauqeError: If a tag is unknown, or the number of tags does not match `text`.
    """
    tags, spans = line.split(), find_token_spans(text)
    if unknown := set(tags) - {"OK", "BAD"}:
        raise SauqeError(f"{location}: {min(unknown)[:40]!r} is neither OK nor BAD")
    if WORDS in kinds and len(tags) == len(spans):  # some `.tags` files have no gaps
        kinds = (WORDS,)
    expected = sum(len(spans) + (kind == GAPS) for kind in kinds)
    if text.split()[-1:] == [EOS_TOKEN] and len(tags) == expected - len(kinds):
        tags += ["OK"] * len(kinds)
    if len(tags) != expected:
        raise SauqeError(
            f"{location}: {len(tags)} tags, but {len(spans)} space-separated tokens need {expected}"
        )
    bad = [tag == "BAD" for tag in tags]
    return {kind: TagLabels(spans, bad[first :: len(kinds)]) for first, kind in enumerate(kinds)}


def format_tag(bad: bool) -> str:
    """Return "BAD" if `bad` is true, else "OK"."""
    return "BAD" if bad else "OK"


def format_tag_line(bad: Iterable[bool]) -> str:
    """Return the line of a tag file for the flags `bad`."""
    return " ".join(map(format_tag, bad))


def interleave_tags(gaps: Sequence[bool], words: Sequence[bool]) -> list[bool]:
    """Return gap and word tags alternately, starting and ending with a gap."""
    return [*chain(*zip(gaps, words, strict=False)), gaps[-1]]


def find_gap_spans(words: Sequence[Span]) -> list[Span]:
    """Return the empty span at the start of the first word, and at the end of each word."""
    offsets = words[0][0] if words else 0, *(end for _, end in words)
    return [(offset, offset) for offset in offsets]


def project_tag_values(
    kind: str, values: Sequence[float], spans: Sequence[Span], onto: Sequence[Span]
) -> list[float]:
    """Convert `values` for the words or gaps of the tokenization `spans` to those of `onto`.

    A word gets the mean of the words that it overlaps. A gap gets 0 unless both have it.
    """
    overlaps = find_overlaps(onto, spans)
    if kind != GAPS:
        return [sum(values[r.start : r.stop]) / max(1, len(r)) for r in overlaps]
    gaps, next_index = [], 0
    for overlap in overlaps:
        is_shared = overlap and overlap.start >= next_index
        gaps.append(float(values[overlap.start]) if is_shared else 0.0)
        next_index = max(next_index, overlap.stop)
    return [*gaps, float(values[-1])]
