"""Predicted error spans and their severities against MQM annotations, character by character."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from comet_sauqe.data.predicted_tags import parse_tagged_estimate
from comet_sauqe.errors import SauqeError
from comet_sauqe.estimate import Word
from comet_sauqe.evaluation.metrics import Floats
from comet_sauqe.evaluation.weighted import Metric, Statistic
from comet_sauqe.io.lines import check_aligned
from comet_sauqe.text.segmentation import strip_eos_token

_NONE, _MINOR, _MAJOR = range(3)
_LEVELS = {
    "no-error": _NONE,
    "neutral": _NONE,
    "minor": _MINOR,
    "major": _MAJOR,
    "critical": _MAJOR,
}
_HEADER_END = ["start_ids", "end_ids", "errors"]


class AnnotatedText(NamedTuple):
    """A translation and its errors."""

    mt: str
    spans: list[tuple[int, int, int]]  # start, end and severity level


def parse_annotations(path: Path, lines: Sequence[str]) -> list[AnnotatedText]:
    """Parse WMT's layout, whose last columns are the translation, starts, ends and severities.

    Raises:
        SauqeError: If a line does not have that layout.
    """
    annotations = []
    for number, line in enumerate(lines, 1):
        cells = line.rstrip().split("\t")
        if cells in ([""], cells[:-3] + _HEADER_END):
            continue
        try:
            mt, starts, ends, severities = cells[-4:]
            levels = [_LEVELS[severity] for severity in severities.lower().split()]
            spans = zip(map(int, starts.split()), map(int, ends.split()), levels, strict=True)
            annotations.append(AnnotatedText(mt, list(spans)))
        except (KeyError, ValueError):
            raise SauqeError(
                f"{path}, line {number}: the last columns must be the translation, and the start "
                "offsets, end offsets and severities of its errors"
            ) from None
    return annotations


def count_span_characters(
    path: Path, lines: Sequence[str], gold_path: Path, gold: Sequence[AnnotatedText]
) -> Floats:
    """Compare the output of `sauqe score --words` in `lines` with `gold`.

    Returns:
        [4, segments]: the counts of characters that are errors in the prediction, in the labels,
        in both, and in both with equal severity. Whitespace is not counted.

    Raises:
        SauqeError: If a line has no words, or the words of another translation.
    """
    check_aligned([(gold_path, gold), (path, lines)])
    counts = []
    for number, (line, annotation) in enumerate(zip(lines, gold, strict=True), 1):
        words = parse_tagged_estimate(line, path, number).words
        # The cell may be quoted, so only letters and digits are compared.
        texts = "".join(str(word.text) for word in words or ()), strip_eos_token(annotation.mt)
        if words is None or len({"".join(filter(str.isalnum, text)) for text in texts}) > 1:
            raise SauqeError(
                f"{path}, line {number}: not the output of sauqe score --words "
                f"for translation {number} of {gold_path}"
            )
        counts.append(_count_characters(words, annotation.spans))
    return np.array(counts, np.float64).T


def _count_characters(words: Sequence[Word], spans: Sequence[tuple[int, int, int]]) -> Floats:
    offsets = np.array([word.start + i for word in words for i in range(len(word.text))])
    levels = [_LEVELS.get(str(word.severity), _MINOR) * (word.tag == "BAD") for word in words]
    predicted, gold = np.repeat(levels, [len(word.text) for word in words]), np.zeros(len(offsets))
    for start, end, level in spans:
        gold = np.maximum(gold, level * ((start <= offsets) & (offsets < end)))
    is_shared = (predicted > 0) & (gold > 0)
    return np.sum([predicted > 0, gold > 0, is_shared, is_shared & (predicted == gold)], axis=1)


def _build_statistic(formula: Callable[..., float], counts: Floats, _gold: Floats) -> Statistic:
    return lambda weights: formula(*counts @ weights)


# A character that both sides mark counts 1 if the severities are equal, and 0.5 otherwise.
_FORMULAS: dict[str, Callable[..., float]] = {
    "f1": lambda predicted, gold, shared, equal: (shared + equal) / (predicted + gold),
    "precision": lambda predicted, gold, shared, equal: (shared + equal) / (2 * predicted),
    "recall": lambda predicted, gold, shared, equal: (shared + equal) / (2 * gold),
    "severity_accuracy": lambda predicted, gold, shared, equal: equal / shared,
}
SPAN_METRICS: dict[str, Metric] = {
    name: partial(_build_statistic, formula) for name, formula in _FORMULAS.items()
}
