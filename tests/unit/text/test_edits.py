from hypothesis import given
from hypothesis import strategies as st
from sacrebleu.metrics import TER

from comet_sauqe.text.edits import compute_edit_tags, compute_hter

tokens = st.lists(st.sampled_from("abcdeA"), max_size=12)


@given(tokens, tokens)
def test_tags_account_for_both_sides(mt, pe):
    tags = compute_edit_tags(mt, pe)
    assert (len(tags.words), len(tags.gaps)) == (len(mt), len(mt) + 1)
    unchanged = [token for token, bad in zip(mt, tags.words, strict=True) if not bad]
    assert unchanged == [token for token, bad in zip(pe, tags.post_edit, strict=True) if not bad]
    assert any(tags.words + tags.gaps) == (mt != pe)


@given(tokens, tokens)
def test_hter_is_zero_only_without_edits(mt, pe):
    assert 0 <= compute_hter(mt, pe) <= 1
    assert (compute_hter(mt, pe) == 0) == ("".join(mt).lower() == "".join(pe).lower())


@given(tokens, tokens.filter(bool))
def test_sacrebleus_private_shift_search_agrees_with_its_public_ter(mt, pe):
    expected = TER().sentence_score(" ".join(mt), [" ".join(pe)])
    assert compute_hter(mt, pe) == min(1, expected.num_edits / expected.ref_length)


def test_canonically_equivalent_tokens_are_not_edits():
    pair = ["Vie\u0323\u0302t", "Nam"], ["Việt", "Nam"]
    assert compute_hter(*pair) == 0
    assert compute_edit_tags(*pair).words == [False, False]
