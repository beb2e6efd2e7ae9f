"""Tags for a text's space-separated tokens, from a tag file, a submission or `sauqe score`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from comet_sauqe.data.submissions import TaggedToken, is_tag_submission, parse_tag_submission
from comet_sauqe.errors import SauqeError
from comet_sauqe.estimate import Estimate, Word
from comet_sauqe.io.formats.json_lines import parse_json
from comet_sauqe.io.formats.registry import get_suffix
from comet_sauqe.io.lines import check_aligned, zip_aligned_lines
from comet_sauqe.io.scored_files import parse_tagged_words
from comet_sauqe.text.tags import (
    GAPS,
    SOURCE_WORDS,
    TAG_FILES,
    WORDS,
    parse_tags,
    project_tag_values,
)

TagRows = dict[str, list[list[bool]]]  # by kind, then by segment


@dataclass(frozen=True)
class TaggedText:
    """The segments that tags refer to."""

    path: Path  # for error messages
    lines: Sequence[str]


def parse_tag_rows(
    path: Path, lines: Sequence[str], kinds: Sequence[str], text: TaggedText, pair: str | None
) -> TagRows:
    """Return the tags of those `kinds` that the file has.

    Args:
        path: The file. Its suffix states the kinds in a tag file, which default to `kinds`.
        lines: Its lines.
        kinds: Kinds of tag that all refer to `text`.
        text: The tagged segments.
        pair: The language pair to select from a submission that has several.

    Raises:
        SauqeError: If a line is malformed, or the tags do not match `text`.
    """
    if is_tag_submission(lines):
        tokens = parse_tag_submission(lines, path, pair)
        return {k: _list_submitted_tags(path, tokens[k], k, text) for k in kinds if k in tokens}
    rows, file_kinds = [], TAG_FILES.get(get_suffix(path), kinds)
    aligned = zip_aligned_lines([(path, lines), (text.path, text.lines)])
    for number, (line, segment) in enumerate(aligned, 1):
        location = f"{path}, line {number}"
        if line.lstrip().startswith("{"):
            estimate = parse_tagged_estimate(line, path, number)
            rows.append(project_tags_to_tokens(estimate, kinds, segment, location))
        else:
            labels = parse_tags(line, file_kinds, segment, location)
            rows.append({kind: list(map(bool, tags.bad)) for kind, tags in labels.items()})
    check_aligned([(path, rows), (text.path, text.lines)])
    return {kind: [row[kind] for row in rows] for kind in kinds if all(kind in row for row in rows)}


def _list_submitted_tags(
    path: Path, tokens: Mapping[int, list[TaggedToken]], kind: str, text: TaggedText
) -> list[list[bool]]:
    if max(tokens) >= len(text.lines):
        raise SauqeError(
            f"{path} has segment {max(tokens)}, "
            f"but those of {text.path} are numbered from 0 to {len(text.lines) - 1}"
        )
    rows = [[token.is_bad for token in tokens.get(n, ())] for n in range(len(text.lines))]
    for index, (row, segment) in enumerate(zip(rows, text.lines, strict=True)):
        if len(row) != (expected := len(segment.split()) + (kind == GAPS)):
            raise SauqeError(
                f"{path}: segment {index} has {len(row)} tags, but {text.path} needs {expected}"
            )
    return rows


def parse_tagged_estimate(line: str, path: Path, line_number: int) -> Estimate:
    """Return the words and gaps in a line of `sauqe score --words`, or raise `SauqeError`."""
    try:
        fields = parse_tagged_words(parse_json(line, path, line_number))
        if GAPS in fields and len(fields[GAPS]) != len(fields[WORDS]) + 1:
            raise ValueError
    except (AttributeError, KeyError, OverflowError, TypeError, ValueError):
        location = f"{path}, line {line_number}"
        raise SauqeError(f"{location}: not the output of sauqe score --words") from None
    return Estimate(**fields)


def check_word_offsets(words: Sequence[Word], text: str, location: str) -> None:
    """Raise `SauqeError`, naming `location`, unless each word is at its offsets in `text`."""
    if any(text[word.start : word.end] != word.text for word in words):
        raise SauqeError(f"{location}: these are the words of another text")


def project_tags_to_tokens(
    estimate: Estimate, kinds: Sequence[str], text: str, location: str
) -> dict[str, list[bool]]:
    """Return the tags of each kind for the space-separated tokens of `text`.

    A token is BAD if at least half of the words in it are BAD in `estimate`.

    Raises:
        SauqeError: If `estimate` is for another text. The message starts with `location`.
    """
    token_spans, tags = [match.span() for match in re.finditer(r"\S+", text)], {}
    for kind in kinds:
        if (entries := getattr(estimate, kind)) is None:
            continue
        words = getattr(estimate, SOURCE_WORDS if kind == SOURCE_WORDS else WORDS)
        check_word_offsets(words, text, location)
        spans = [(word.start, word.end) for word in words]
        is_bad = [entry.tag == "BAD" for entry in entries]
        bad_fractions = project_tag_values(kind, is_bad, spans, token_spans)
        tags[kind] = [fraction >= 0.5 for fraction in bad_fractions]
    return tags
