"""Synthetic errors and their labels."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from comet_sauqe.data.examples import Example, read_annotated_examples, write_examples
from comet_sauqe.training.synthetic.gross_errors import GrossErrorGenerator
from comet_sauqe.training.synthetic.labeling import MIN_HTER_PENALTY, label_correct
from comet_sauqe.training.synthetic.masked_lm import Mask
from comet_sauqe.training.synthetic.partial_edits import apply_some_edits
from comet_sauqe.training.synthetic.token_errors import corrupt_tokens

SRC = "In 1999 the mayor of Paris did not open the bridge, which is ten miles away."
MT = "Im Jahr 1999 hat der Bürgermeister von Paris die Brücke nicht eröffnet, die weit weg ist."
EXAMPLE = label_correct(SRC, MT)
OTHER = label_correct("They went to Berlin.", "Sie gingen nach Berlin.")


def make_errors(kind, examples, languages=("en", "de")):
    pairs = GrossErrorGenerator(examples * 10, languages, random.Random(0)).make_errors(kind, 100)
    errors = [corrupted for original, corrupted in pairs if original == examples[0]]
    assert errors and all(e.label >= MIN_HTER_PENALTY and e.extras["p_critical"] for e in errors)
    return errors


@pytest.mark.parametrize(
    ("kind", "is_expected"),
    [
        ("untranslated", lambda mt: mt == SRC),
        ("unrelated", lambda mt: mt == OTHER.mt),
        ("cut in half", lambda mt: MT.startswith(mt.rstrip(".")) and len(mt) < 70),
        ("looping", lambda mt: max(map(mt.split().count, mt.split())) >= 3),
        ("omission", lambda mt: mt == MT.replace(", die weit weg ist", "")),
        ("changed number", lambda mt: "1999" not in mt and len(mt) == len(MT)),
        ("changed magnitude", lambda mt: mt == MT.replace("1999", "19990")),
        ("changed name", lambda mt: mt == MT.replace("Paris", "Berlin")),
        ("lost negation", lambda mt: mt == MT.replace(" nicht", "")),
    ],
)
def test_errors_in_the_translation(kind, is_expected):
    assert all(is_expected(e.mt) and e.src == SRC for e in make_errors(kind, [EXAMPLE, OTHER]))


@pytest.mark.parametrize(
    ("kind", "is_expected"),
    [
        ("lost negation", lambda text: text == SRC.replace(" not", "")),
        ("added negation", lambda text: text == SRC.replace("is ten", "is not ten")),
        ("antonym", lambda text: "not close" in text or "ten" not in text),
        ("changed unit", lambda text: "miles" not in text and text.endswith("away.")),
        ("swapped nouns", lambda text: "the bridge of Paris did not open the mayor" in text),
    ],
)
def test_errors_in_the_english_side_of_either_direction(kind, is_expected):
    from_english = make_errors(kind, [label_correct(SRC, "訳文")], ("en", "ja"))
    assert all(is_expected(e.src) and e.mt == "訳文" and e.pe is None for e in from_english)
    assert all(list(e.tags) == ["source_words"] for e in from_english)
    into_english = make_errors(kind, [label_correct("原文", SRC)], ("ja", "en"))
    assert all(is_expected(e.mt) and e.pe == SRC for e in into_english)


def test_a_changed_word_is_the_only_one_tagged_as_a_major_error():
    spans, bad = (error := make_errors("changed name", [EXAMPLE, OTHER])[0]).tags["major_errors"]
    assert [error.mt[slice(*span)] for span, is_bad in zip(spans, bad, strict=True) if is_bad] == [
        "Berlin"
    ]


def test_a_short_string_gets_the_translation_of_one_that_shares_a_word():
    strings = {"Sign in": "Anmelden", "Sign out": "Abmelden", "Delete all": "Alle löschen"}
    errors = make_errors("similar string", [label_correct(*pair) for pair in strings.items()])
    assert {error.mt for error in errors} == {"Abmelden"}


def test_a_copied_name_or_loanword_is_not_an_error():
    example = label_correct("Wi-Fi", "WLAN")
    generator = GrossErrorGenerator([example], ("en", "de"), random.Random(0))
    assert generator.add_error("untranslated", example) is None


def test_a_name_in_another_script_is_changed_in_the_source():
    examples = [
        label_correct(f"They went to {name}.", "他们去了那里。") for name in ("Rome", "Oslo")
    ]
    assert {e.src for e in make_errors("changed name", examples, ("en", "zh"))} == {examples[1].src}


@given(st.lists(st.tuples(st.text(max_size=40), st.text(max_size=40)), min_size=1, max_size=4))
def test_errors_in_any_text_have_labels_that_are_read_back(tmp_path_factory, pairs):
    examples = [EXAMPLE, *(label_correct(*pair) for pair in pairs)]
    errors = GrossErrorGenerator(examples, ("en", "de"), random.Random(0)).sample_errors(40)
    write_examples(path := tmp_path_factory.getbasetemp() / "errors.jsonl", errors)
    restored = read_annotated_examples(path, None).rows
    assert [(e.mt, e.tags, e.extras) for e in restored] == [
        (e.mt, e.tags, e.extras) for e in errors
    ]


def test_a_partial_post_edit_applies_whole_changes():
    example = Example("", "a X c Y Z f", 0.5, "a b c d f g")
    results = [apply_some_edits(example, random.Random(seed)) for seed in range(100)]
    labels = {result.mt: result.label for result in results}
    assert labels.keys() >= {example.mt, example.pe, "a b c Y Z f"}
    assert labels[example.pe] == 0 < labels["a b c Y Z f"] < labels[example.mt]


@given(
    st.lists(
        st.tuples(st.sampled_from(["", " "]), st.sampled_from(["ab", "中", ",", "x"])), max_size=12
    ),
    st.randoms(use_true_random=True),
)
def test_corruption_terminates_and_changes_nothing_at_a_rate_of_zero(words, rng):
    assert "".join(corrupt_tokens(words, 0, rng)) == "".join(space + text for space, text in words)
    assert all(isinstance(part, str | Mask) for part in corrupt_tokens(words, 3, rng))
