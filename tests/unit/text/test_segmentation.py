import unicodedata
from functools import partial

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from comet_sauqe.data.sentence_keys import compute_sentence_key
from comet_sauqe.text.segmentation import (
    count_words,
    find_overlaps,
    find_token_spans,
    find_word_spans,
    find_words,
    locate_words,
    normalize_text,
)
from comet_sauqe.text.tags import GAPS, WORDS, parse_tags

compose, decompose = (partial(unicodedata.normalize, form) for form in ("NFC", "NFD"))

# Characters that compose, decompose, are reordered or are removed, and some of their neighbors.
FRAGMENTS = [
    *" \t\x01\u2000\ufeff\u200b\u0301\u0323\u0338\u0344\u302a\u3099\u0e38\u0e48\u102e\u0f73",
    *"\u1100\u1161\u11a8\u0958\u212b\u037e\uf900\u1025\u1026\u2adc\uff9e\ud800",
    *"中文。Ａaeé1'.=≠가각かがー",
    *("<EOS>", "ภาษา", "ไทย"),
]
texts = st.lists(st.sampled_from(FRAGMENTS) | st.characters(), max_size=12).map("".join)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", ""),
        (" \t\u3000\ufeff", ""),
        (" a  b ", "a b"),
        ("我 爱 北京 。", "我爱北京。"),
        ("2013   年 12 月 ， New  York", "2013年12月，New York"),
        ("コピー を し て Enter キー", "コピーをして Enter キー"),
        ("a\x1eb\rc", "a b c"),
        (decompose("한국어 문장"), "한국어 문장"),
        ("e\u200b\u0301", "é"),
        ("Das ist gut . <EOS> ", "Das ist gut ."),
        ("<EOS>", ""),
        ("The <EOS> token", "The <EOS> token"),
    ],
)
def test_normalize_text(text, expected):
    assert normalize_text(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Don't e-mail 3.5 kg, OK?", "Don't e-mail 3.5 kg , OK ?"),
        ("在GPU上。", "在 GPU 上 。"),
        ("नमस्ते संसार", "नमस्ते संसार"),
        ("USBキーを押す", "USB キ ー を 押 す"),
        (decompose("ボタン"), decompose("ボ タ ン")),
        ("책을 빌렸다.", "책을 빌렸다 ."),
        ("ฉันชอบแมว3ตัว", "ฉัน ชอบ แมว 3 ตัว"),
        ("ຂ້ອຍມັກແມວ", "ຂ້ອຍ ມັກ ແມວ"),
        ("ខ្ញុំ\u200bស្រឡាញ់ឆ្មា។", "ខ្ញុំ ស្រឡាញ់ ឆ្មា ។"),
        ("ကျွန်တော်ကြောင်ကိုချစ်တယ်။", "ကျွန်တော် ကြောင် ကို ချစ် တယ် ။"),
        ("gut . <EOS>", "gut ."),
        (" ", ""),
    ],
)
def test_find_words(text, expected):
    assert find_words(text) == expected.split()


@pytest.mark.parametrize(
    ("text", "expected"), [("Hello, world! <EOS>", 2), ("本を読む。", 4), ("ฉันชอบแมว", 3)]
)
def test_count_words(text, expected):
    assert count_words(text) == expected


@settings(max_examples=1000)
@given(texts)
@example("e\u200b\u0301 e")
@example("\u1100\ufeff\u1161 a \u302a\u0301")
def test_words_cover_the_normalized_text_in_any_unicode_form(text):
    normalized = normalize_text(text)
    assert normalize_text(normalized) == normalized == compose(normalized)
    words = find_words(text)
    spans = locate_words(words, normalized)
    assert [normalized[start:end] for start, end in spans] == list(map(normalize_text, words))
    assert "".join(map(normalize_text, words)) == normalized.replace(" ", "")
    offsets = [offset for span in find_word_spans(text) for offset in span]
    assert offsets == sorted(offsets)
    for equivalent in compose(text), decompose(text):
        assert normalize_text(equivalent) == normalized
        assert locate_words(find_words(equivalent), normalized) == spans


@settings(max_examples=500)
@given(texts)
def test_tokens_cover_the_normalized_text(text):
    normalized, spans = normalize_text(text), find_token_spans(text)
    assert len(spans) == len(text.split())
    covered = "".join(normalized[start:end] for start, end in spans)
    assert covered.replace(" ", "") == normalized.replace(" ", "")


@pytest.mark.parametrize(
    ("line", "kinds", "expected"),
    [
        ("OK BAD BAD", [WORDS], [False, True, True]),
        ("OK BAD", [WORDS], [False, True, False]),
        ("OK OK OK BAD OK", [GAPS, WORDS], [False, True, False]),
    ],
)
def test_the_tag_of_a_trailing_eos_is_optional_and_covers_no_text(line, kinds, expected):
    assert parse_tags(line, kinds, "a b <EOS>", "")[WORDS] == ([(0, 1), (2, 3), (3, 3)], expected)


def test_find_overlaps():
    overlaps = find_overlaps([(0, 2), (2, 3), (8, 9)], [(0, 1), (0, 3), (4, 8)])
    assert list(map(list, overlaps)) == [[0, 1], [1], []]


def test_a_sentence_key_ignores_tokenization_and_unicode_form():
    assert compute_sentence_key("Don't go, Tom!") == compute_sentence_key("don 't go , tom !")
    assert compute_sentence_key("Don't go, Tom!") != compute_sentence_key("Do go, Tom!")
    assert compute_sentence_key("Việt") == compute_sentence_key(decompose("Việt"))
