"""Word tags in the format of XCOMET's error spans."""

from collections.abc import Sequence
from itertools import groupby
from statistics import fmean
from typing import Any

from comet_sauqe.estimate import Word


def build_error_spans(mt: str, words: Sequence[Word]) -> list[dict[str, Any]]:
    """Return a span of `mt` for each run of BAD `words`. It is major if any of its words is."""
    runs = (list(run) for tag, run in groupby(words, lambda word: word.tag) if tag == "BAD")
    return [
        {
            "text": mt[run[0].start : run[-1].end],
            "confidence": fmean(word.p_bad for word in run),
            "severity": "major" if any(word.severity == "major" for word in run) else "minor",
            "start": run[0].start,
            "end": run[-1].end,
        }
        for run in runs
    ]
