"""The scoring path of every interface: segments in, one `Estimate` out for each."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, repeat, tee
from typing import Any, NamedTuple

from comet_sauqe.checks.verdict import Checker
from comet_sauqe.data.examples import EXTRA_LABEL_MAXIMA, MAJOR_ERRORS
from comet_sauqe.data.labels import LabelScale
from comet_sauqe.errors import SauqeError
from comet_sauqe.estimate import Estimate, Word
from comet_sauqe.inference.chunking import CHUNK_SIZE, TextPair, map_deduplicated, split_chunks
from comet_sauqe.inference.runners import PendingPredictions, build_runner
from comet_sauqe.inference.threads import map_with_prefetch
from comet_sauqe.io.lines import check_segment_text
from comet_sauqe.models.base import Model
from comet_sauqe.models.queries import Prediction, Query
from comet_sauqe.progress import track_progress
from comet_sauqe.segment import Segment
from comet_sauqe.text.segmentation import Span, find_word_spans, locate_words, normalize_text
from comet_sauqe.text.tags import GAPS, SOURCE_WORDS, TAG_KINDS, WORDS, find_gap_spans, format_tag

_FIRST_CHUNK_SIZE = 256  # a stream starts with a small chunk, to return its first results early
_STREAM_CACHE_CHARACTERS = 3_000_000  # about 10,000 sentences


class SegmentedText(NamedTuple):
    """A source or a translation as the user gave it, with the spans of the words to tag."""

    text: str
    spans: Sequence[Span]


SegmentedPair = tuple[SegmentedText, SegmentedText]


class PreparedChunk(NamedTuple):
    """The output of `InferenceEngine.preprocess`."""

    texts: list[SegmentedPair] | None  # for each pair, if words are to be tagged
    queries: list[Query]  # for each pair
    distinct_queries: list[Query]  # those with text on both sides, once each
    encoded: Any  # the distinct queries, tokenized


class InferenceEngine:
    """Scores with `model`'s current weights, on their current device.

    Args:
        model: Build a new engine after changing its weights or its device.
        precision: "auto" for the fastest that agrees with fp32, or int8, fp16, bf16 or fp32.

    Raises:
        SauqeError: If `precision` is unavailable, or `model` does not score sentences.
    """

    def __init__(self, model: Model, precision: str = "auto") -> None:
        self.model = model
        self._runner = build_runner(model, precision)
        self.precision = self._runner.precision
        self.is_asynchronous = model.device.type != "cpu"  # whether `forward` only queues work

    def format_signature(self, name: str) -> str:
        """Return the line that identifies this scoring run, with `name` for the model."""
        return self.model.format_signature(name, self.precision)

    def score(
        self,
        segments: Iterable[Segment],
        *,
        words: bool = False,
        checker: Checker | None = None,
        progress: bool | None = None,
    ) -> list[Estimate]:
        """Return the estimate of each segment, with the results of the rule checks.

        Args:
            segments: They are held in memory, and all are validated before any is scored.
            words: Whether to tag words.
            checker: The rule checks, if not the default ones.
            progress: Whether to show a progress bar. With None, the log level decides.
        """
        segments = list(segments)
        estimates = self.estimate_pairs(map(_get_pair, segments), words=words, progress=progress)
        return list(_apply_checks(checker or Checker(), segments, estimates))

    def stream(
        self,
        segments: Iterable[Segment],
        *,
        words: bool = False,
        checker: Checker | None = None,
        count: int | None = None,
    ) -> Iterator[Estimate]:
        """Yield what `score` returns, in constant memory. `count` is the number of segments."""
        segments, read_ahead = tee(segments)
        pairs = map(_get_pair, read_ahead)
        estimates = self._map_pairs(
            pairs, count, words, _FIRST_CHUNK_SIZE, _STREAM_CACHE_CHARACTERS
        )
        return _apply_checks(checker or Checker(), segments, estimates)

    def estimate_pairs(
        self, pairs: Iterable[TextPair], *, words: bool = False, progress: bool | None = None
    ) -> list[Estimate]:
        """Return the model's own estimate of each (source, translation), with no rule checks."""
        pairs = [(src, mt) for src, mt in pairs]
        for number, pair in enumerate(pairs, 1):
            for text in pair:
                check_segment_text(text, f"row {number}")
        estimates = self._map_pairs(pairs, len(pairs), words, len(pairs), math.inf)
        return list(track_progress(estimates, len(pairs), progress))

    def _map_pairs(
        self,
        pairs: Iterable[TextPair],
        count: int | None,
        words: bool,
        first_chunk_size: int,
        cache_characters: float,
    ) -> Iterator[Estimate]:
        if words:
            self.require_word_tags()
        chunks = split_chunks(pairs, self.get_chunk_size(count), first_chunk_size)
        map_chunks = partial(self.map_chunks, count=count, words=words)
        return map_deduplicated(map_chunks, chunks, cache_characters)

    def require_word_tags(self) -> None:
        """Raise `SauqeError` if the model does not tag words."""
        if not self.model.thresholds:
            raise SauqeError("this model does not tag words; train it with a word_weight above 0")

    def get_chunk_size(self, count: int | None) -> int:
        """Return the number of pairs in a chunk, given the total `count` if it is known."""
        return CHUNK_SIZE

    def map_chunks(
        self, chunks: Iterator[list[TextPair]], count: int | None, words: bool
    ) -> Iterator[list[Estimate]]:
        """Yield the estimates of each chunk, preprocessing the next chunk on another thread."""
        prepared = map_with_prefetch(partial(self.preprocess, words=words), chunks)
        if not self.is_asynchronous:
            for prepared_chunk in prepared:
                predictions = self._runner.collect(self.forward(prepared_chunk))
                yield self.postprocess(prepared_chunk, predictions)
            return
        # A GPU works on the next chunk while this thread and the caller handle the last one.
        previous: tuple[PreparedChunk, PendingPredictions] | None = None
        for chunk in chain(prepared, [None]):
            finished = previous and (previous[0], self._runner.collect(previous[1]))
            previous = chunk and (chunk, self.forward(chunk))
            if finished:
                yield self.postprocess(*finished)

    def preprocess(self, pairs: Sequence[TextPair], words: bool) -> PreparedChunk:
        """Normalize, deduplicate and tokenize `pairs`, and find their words if `words` is set."""
        queries = [Query(normalize_text(src), normalize_text(mt)) for src, mt in pairs]
        texts = None
        if words:
            source_words = SOURCE_WORDS in self.model.thresholds
            texts = [
                (
                    SegmentedText(src, find_word_spans(src) if source_words else ()),
                    SegmentedText(mt, find_word_spans(mt)),
                )
                for src, mt in pairs
            ]
            queries = list(map(_add_spans, queries, texts))
        distinct = [query for query in dict.fromkeys(queries) if query.src and query.mt]
        return PreparedChunk(texts, queries, distinct, self._runner.encode(distinct))

    def forward(self, chunk: PreparedChunk) -> PendingPredictions:
        """Start the model on `chunk.distinct_queries`. On a GPU this only queues the work."""
        return self._runner.submit(chunk.distinct_queries, chunk.encoded)

    def postprocess(
        self, chunk: PreparedChunk, predictions: Sequence[Prediction]
    ) -> list[Estimate]:
        """Return an estimate for each pair of `chunk`, with offsets into the user's own text."""
        if len(predictions) < len(chunk.queries):
            by_query = dict(zip(chunk.distinct_queries, predictions, strict=True))
            labels = self.model.labels
            predictions = [by_query.get(q) or predict_empty(q, labels) for q in chunk.queries]
        return list(map(self._build_estimate, predictions, chunk.texts or repeat(None)))

    def _build_estimate(self, prediction: Prediction, texts: SegmentedPair | None) -> Estimate:
        model, value = self.model, prediction.value
        labels = model.labels
        fields: dict[str, Any] = {name: prediction.extras[name] for name in model.extra_outputs}
        if texts:
            for kind, threshold in model.thresholds.items():
                side = texts[kind != SOURCE_WORDS]
                fields[kind] = _tag_words(kind, side, prediction.p_bad, threshold)
        if calibration := model.calibration:
            fields["interval"] = calibration.compute_interval(value)
            fields["calibrated"] = not calibration.provisional
            fields["skip_review"] = calibration.can_skip_review(value)
        hter = value if labels.kind == "hter" else None
        return Estimate(value, labels.convert_to_score(value), hter, **fields)


def predict_empty(query: Query, labels: LabelScale) -> Prediction:
    """Return `labels.best` if `src` and `mt` are both empty, else `labels.worst`."""
    p_bad = {kind: [1.0] * len(query.get_spans(kind)) for kind in TAG_KINDS}
    p_bad[GAPS] = [float(bool(query.src))] * (len(query.words) + 1)
    if query.src or query.mt:
        return Prediction(labels.worst, p_bad, EXTRA_LABEL_MAXIMA)
    return Prediction(labels.best, p_bad, dict.fromkeys(EXTRA_LABEL_MAXIMA, 0.0))


def _get_pair(segment: Segment) -> TextPair:
    """A skipped segment becomes an empty pair, so a long run of them still fills its chunks."""
    return ("", "") if segment.skipped else (segment.src, segment.mt)


def _apply_checks(
    checker: Checker, segments: Iterable[Segment], estimates: Iterable[Estimate]
) -> Iterator[Estimate]:
    for estimate, segment in zip(estimates, segments, strict=True):
        yield checker.apply(
            segment, Estimate(skipped=segment.skipped) if segment.skipped else estimate
        )


def _add_spans(query: Query, texts: SegmentedPair) -> Query:
    src, mt = query.src, query.mt
    return Query(src, mt, _relocate_spans(texts[0], src), _relocate_spans(texts[1], mt))


def _relocate_spans(original: SegmentedText, normalized: str) -> tuple[Span, ...]:
    text, spans = original
    if text == normalized:
        return tuple(spans)
    return tuple(locate_words([text[start:end] for start, end in spans], normalized))


def _tag_words(
    kind: str, side: SegmentedText, p_bad: Mapping[str, Sequence[float]], threshold: float
) -> list[Word]:
    """A BAD word is major if at least half of its `p_bad` is the probability of a major error."""
    spans = find_gap_spans(side.spans) if kind == GAPS else side.spans
    p_major = p_bad.get(MAJOR_ERRORS) if kind == WORDS else None
    words = []
    for index, ((start, end), p) in enumerate(zip(spans, p_bad[kind], strict=True)):
        severity = None
        if p_major and p >= threshold:
            severity = "major" if 2 * p_major[index] >= p else "minor"
        words.append(
            Word(side.text[start:end], start, end, p, format_tag(p >= threshold), severity)
        )
    return words
