"""Partial post-edits: real translations with some of their editor's changes applied."""

import random
from itertools import pairwise

from rapidfuzz.distance import Levenshtein

from comet_sauqe.data.examples import Example
from comet_sauqe.text.segmentation import find_word_spans, normalize_text
from comet_sauqe.training.synthetic.labeling import label_by_post_edit


def apply_some_edits(example: Example, rng: random.Random) -> Example:
    """Return `example` with a random subset of the changes in its post-edit `pe` applied."""
    mt, pe = normalize_text(example.mt), normalize_text(example.pe or example.mt)
    mt_pieces, pe_pieces = _split_pieces(mt), _split_pieces(pe)
    probability, pieces = rng.uniform(0.15, 0.85), []
    is_applied = follows_edit = False
    mt_words, pe_words = (list(map(str.strip, side)) for side in (mt_pieces, pe_pieces))
    for operation in Levenshtein.opcodes(mt_words, pe_words):
        if not follows_edit:  # adjacent operations are one change
            is_applied = rng.random() < probability
        follows_edit = operation.tag != "equal"
        if is_applied:
            pieces += pe_pieces[operation.dest_start : operation.dest_end]
        else:
            pieces += mt_pieces[operation.src_start : operation.src_end]
    return label_by_post_edit(example.src, "".join(pieces), pe)


def _split_pieces(text: str) -> list[str]:
    """Return each word with the space before it. The first has one, so that it can be moved."""
    ends = [0, *(end + 1 for _, end in find_word_spans(text))]
    return [f" {text}"[start:end] for start, end in pairwise(ends)]
