"""A predictor's vocabulary and embeddings from a pretrained encoder."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from comet_sauqe.errors import SauqeError
from comet_sauqe.storage.hub import load_pretrained
from comet_sauqe.training.pretrained_vocabulary import select_subwords
from tests import toy

FREQUENT, RARE = toy.ENGLISH[:2]
TEXTS = [f"{FREQUENT} {FREQUENT} {RARE}", FREQUENT]
REQUIRED_COUNT = 4 + len(set(f"▁{FREQUENT}{RARE}"))


def test_a_subword_that_does_not_fit_is_spelled_out(encoder):
    vocabulary, _ = select_subwords(str(encoder), TEXTS, REQUIRED_COUNT + 1)
    assert vocabulary.encode(f"{FREQUENT} {RARE}", out_type=str) == [f"▁{FREQUENT}", "▁", *RARE]
    special_ids = vocabulary.bos_id(), vocabulary.pad_id(), vocabulary.eos_id(), vocabulary.unk_id()
    assert special_ids == (0, 1, 2, 3)
    with pytest.raises(SauqeError, match=f"at least {REQUIRED_COUNT} pieces"):
        select_subwords(str(encoder), TEXTS, REQUIRED_COUNT - 1)


def test_embeddings_keep_the_distances_with_the_largest_components_first(encoder):
    vocabulary, embeddings = select_subwords(str(encoder), TEXTS, 100)
    ids = map(toy.build_tokenizer().token_to_id, vocabulary.id_to_piece([*range(len(vocabulary))]))
    original = load_pretrained(str(encoder)).encoder["tokens"][list(ids)]
    assert pdist(embeddings.astype(float)) == pytest.approx(pdist(original), abs=2e-3)
    assert (np.diff(embeddings.astype(float).var(axis=0)) < 1e-5).all()
