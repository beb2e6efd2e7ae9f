"""COMET's contextual input, in which a text is its preceding sentences, `</s>` and the segment.

COMET's regression models encode the whole text and pool over the segment alone. This package's
models are trained without context, so they read the segment alone.
"""

import re
from dataclasses import replace

from comet_sauqe.estimate import Estimate, Finding, Word
from comet_sauqe.segment import Segment

_CONTEXT = re.compile(r"\A.*</s>\s*", re.DOTALL)


def remove_context(segment: Segment) -> Segment:
    """Return `segment` without the text up to the last separator of each side."""
    return segment._replace(src=_CONTEXT.sub("", segment.src), mt=_CONTEXT.sub("", segment.mt))


def restore_offsets(estimate: Estimate, segment: Segment) -> Estimate:
    """Make the offsets in the `estimate` of `remove_context(segment)` index `segment` itself."""
    scored = remove_context(segment)
    offsets = {"src": len(segment.src) - len(scored.src), "mt": len(segment.mt) - len(scored.mt)}
    return replace(
        estimate,
        words=estimate.words and [_shift_span(word, offsets["mt"]) for word in estimate.words],
        findings=[_shift_span(finding, offsets[finding.side]) for finding in estimate.findings],
    )


def _shift_span[T: (Word, Finding)](span: T, offset: int) -> T:
    return replace(span, start=span.start + offset, end=span.end + offset)
