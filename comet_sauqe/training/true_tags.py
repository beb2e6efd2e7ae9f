"""Tags for the rows that came without them, derived from their post-edits."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

from comet_sauqe.data.examples import Example
from comet_sauqe.process_pool import map_in_processes
from comet_sauqe.progress import track_progress
from comet_sauqe.quest.resources.lexicon import align_words
from comet_sauqe.quest.resources.tables import LookupTable, hash_words
from comet_sauqe.text.edits import MAX_TOKENS, compute_edit_tags, compute_source_tags
from comet_sauqe.text.segmentation import find_word_spans, find_words, normalize_text
from comet_sauqe.text.tags import GAPS, SOURCE_WORDS, WORDS, TagLabels
from comet_sauqe.training.data import TrainingData

logger = logging.getLogger(__name__)

MIN_SOURCES_TO_ALIGN = 2000  # with fewer, most words are seen once and their links are guesses


def add_derived_tags(data: TrainingData, kinds: Collection[str]) -> TrainingData:
    """Return `data` with the tags of `kinds` that its post-edits imply.

    Source tags need word alignments, which are learnt from the training rows alone.
    """
    if not kinds:
        return data
    aligner = _train_aligner(data.train) if SOURCE_WORDS in kinds else None
    validation = [replace(c, rows=derive_tags(c.rows, aligner)) for c in data.validation]
    return replace(data, train=derive_tags(data.train, aligner), validation=validation)


def derive_tags(rows: Sequence[Example], aligner: LookupTable | None) -> list[Example]:
    """Return `rows` with the tags that their post-edits imply. Source tags need an `aligner`."""
    pending = [row for row in rows if _lacks_tags(row, aligner)]
    mapping = map if aligner else map_in_processes  # it is too large to send to other processes
    derived = iter(
        track_progress(mapping(partial(_derive_example_tags, aligner), pending), len(pending))
    )
    return [next(derived) if _lacks_tags(row, aligner) else row for row in rows]


def _lacks_tags(row: Example, aligner: LookupTable | None) -> bool:
    return row.pe is not None and (aligner is not None or not row.tags.keys() >= {WORDS, GAPS})


def _derive_example_tags(aligner: LookupTable | None, row: Example) -> Example:
    assert row.pe is not None
    mt = normalize_text(row.mt)
    spans, post_edit = find_word_spans(mt), find_words(row.pe)
    if max(len(spans), len(post_edit)) > MAX_TOKENS:
        return row
    edits = compute_edit_tags([mt[start:end] for start, end in spans], post_edit)
    tags = {WORDS: TagLabels(spans, edits.words), GAPS: TagLabels(spans, edits.gaps)}
    if aligner:
        spans = find_word_spans(normalize_text(row.src))
        sides = (hash_words(_find_lowercase_words(text)) for text in (row.src, row.pe))
        links = align_words(aligner, *sides) if any(edits.post_edit) else []
        tags[SOURCE_WORDS] = TagLabels(
            spans, compute_source_tags(len(spans), links, edits.post_edit)
        )
    return replace(row, tags=tags | dict(row.tags))


def _train_aligner(rows: Sequence[Example]) -> LookupTable | None:
    pairs = dict.fromkeys((row.src, row.pe) for row in rows if row.pe)
    given = any(SOURCE_WORDS in row.tags for row in rows)
    if given or len({src for src, _ in pairs}) < MIN_SOURCES_TO_ALIGN:
        return None
    from comet_sauqe.quest.resources.lexicon_training import EncodedCorpus, train_lexicons

    logger.info("Aligning the sources to their post-edits.")
    sources, post_edits = (
        EncodedCorpus.from_sentences(list(map(_find_lowercase_words, side)))
        for side in zip(*pairs, strict=True)
    )
    return train_lexicons(sources, post_edits)[1].build_pair_table()


def _find_lowercase_words(text: str) -> list[str]:
    return [word.lower() for word in find_words(normalize_text(text))]
