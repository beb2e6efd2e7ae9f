"""Labels for synthetic examples, from the text before and after an edit."""

from collections.abc import Sequence
from dataclasses import replace

from rapidfuzz.distance import Levenshtein

from comet_sauqe.data.examples import MAJOR_ERRORS, MQM, P_CRITICAL, Example
from comet_sauqe.text.edits import compute_edit_tags
from comet_sauqe.text.segmentation import Span, find_word_spans, normalize_text
from comet_sauqe.text.tags import GAPS, SOURCE_WORDS, WORDS, TagLabels

# A changed number is one edit. Labelled as only that, it would score almost like the right one.
MIN_HTER_PENALTY = 0.35


def _split_words(text: str) -> tuple[list[Span], list[str]]:
    spans = find_word_spans(text)
    return spans, [text[start:end] for start, end in spans]


def label_correct(src: str, mt: str) -> Example:
    """Return an example whose translation `mt` has no error of any kind."""
    src, mt = normalize_text(src), normalize_text(mt)
    source_spans, spans = find_word_spans(src), find_word_spans(mt)
    word_tags = TagLabels(spans, [False] * len(spans))
    tags = {
        WORDS: word_tags,
        MAJOR_ERRORS: word_tags,
        GAPS: TagLabels(spans, [False] * (len(spans) + 1)),
        SOURCE_WORDS: TagLabels(source_spans, [False] * len(source_spans)),
    }
    return Example(src, mt, 0.0, mt, tags, {MQM: 0.0, P_CRITICAL: 0.0})


def label_by_post_edit(src: str, mt: str, pe: str) -> Example:
    """Return an example with word and gap tags, and HTER without shifts, against `pe`."""
    src, mt, pe = map(normalize_text, (src, mt, pe))
    (spans, words), (_, expected) = _split_words(mt), _split_words(pe)
    edits = compute_edit_tags(words, expected)
    distance = Levenshtein.distance(_lower_words(words), _lower_words(expected))
    tags = {WORDS: TagLabels(spans, edits.words), GAPS: TagLabels(spans, edits.gaps)}
    return Example(src, mt, min(1.0, distance / max(1, len(expected))), pe, tags)


def _lower_words(words: Sequence[str]) -> list[str]:
    return [word.lower() for word in words]


def label_meaning_error(original: Example, src: str, mt: str, mqm: float) -> Example:
    """Return the example for `original` with one side changed to `src` or `mt`.

    Its HTER is at least MIN_HTER_PENALTY above `original`'s, and `mqm` is the error's penalty. If
    the source changed, there is no post-edit, and only the source's words have tags.
    """
    if src == original.src:
        example = label_by_post_edit(src, mt, original.pe or original.mt)
        tags = {**example.tags, MAJOR_ERRORS: example.tags[WORDS]}
    else:
        changes = label_by_post_edit("", src, original.src)
        example = Example(changes.mt, normalize_text(mt), changes.label)
        tags = {SOURCE_WORDS: changes.tags[WORDS]}
    label = min(1.0, max(example.label, original.label + MIN_HTER_PENALTY))
    if original.label:  # its other errors have unknown severities and source tags
        known_tags = {kind: tags[kind] for kind in (WORDS, GAPS) if kind in tags}
        return replace(example, label=label, tags=known_tags, extras={P_CRITICAL: 1.0})
    return replace(example, label=label, tags=tags, extras={MQM: mqm, P_CRITICAL: 1.0})
