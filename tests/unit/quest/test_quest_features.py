"""Every QuEst++ feature, against a value derived from its definition."""

import math
import unicodedata
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from comet_sauqe.errors import SauqeError
from comet_sauqe.quest import texts as extras
from comet_sauqe.quest.features.registry import FEATURES
from comet_sauqe.quest.features.sets import FeatureExtractor, build_feature_sets, get_features
from comet_sauqe.quest.resources.bundle import Resources
from comet_sauqe.quest.resources.language_model import read_arpa
from comet_sauqe.quest.resources.lexicon import read_lexicon
from comet_sauqe.quest.resources.linguistics import Annotations
from comet_sauqe.quest.resources.ngrams import PaddedSentences, count_ngrams
from comet_sauqe.quest.resources.tables import LookupTable, hash_words
from comet_sauqe.quest.texts import Texts

SOURCE = "The cat saw the dog , 12 !"
TARGET = 'El gato vio ( el gato 3.5 . "'
LINKS = [(0, 0), (1, 1), (2, 2), (3, 4), (4, 5), (1, 5), (6, 6)]  # the second gato's last link: cat

# Each word's tag, part of speech and lemma, and each sentence's heads.
WORDS = {
    **dict.fromkeys(("The", "the", "el"), ("D", "DET", "el")),
    **{word: ("N", "NOUN", word) for word in ("cat", "gato")},
    **dict.fromkeys(("saw", "vio", "sees", "ve"), ("V", "VERB", "see")),
    "dog": ("NP", "PROPN", "dog"),
    "Sol": ("NP", "PROPN", "Sol"),
    "El": ("P", "PRON", "el"),
    "it": ("P", "PRON", "it"),
    "12": ("C", "NUM", "12"),
    "3.5": ("C", "NUM", "3.5"),
}
HEADS = {SOURCE: [1, 2, 2, 4, 2, 2, 4, 2], TARGET: [1, 2, 2, 2, 2, 4, 5, 2, 2]}

ARPA = """\\data\\
ngram 1=7
ngram 2=3
ngram 3=1

\\1-grams:
-99 <s> -0.5
-1 </s>
-2 cat -0.25
-3 saw
-1.5 gato
-0.5 N
-0.75 the -0.125

\\2-grams:
-0.25 cat saw -1
-0.125 saw the
-0.5 <s> gato

\\3-grams:
-0.0625 cat saw the

\\end\\
"""
LEXICON = """the el 0.6
the la 0.3
the lo 0.06
the los 0.02
cat gato 0.9
cat gata 0.1
saw vio 0.15
The El 1
"""


def count_corpus(corpus):
    sentences = [line.split() for line, times in corpus.items() for _ in range(times)]
    keys = hash_words(word for words in sentences for word in words)
    return count_ngrams(PaddedSentences(keys, np.array(list(map(len, sentences)))))


def build_table(values):
    return LookupTable.from_items(hash_words(values), np.array(list(values.values())))


def annotate_sentences(pipeline, sentences, parse):
    rows = []
    for words in sentences:
        heads = HEADS.get(" ".join(words), [0] * len(words))
        for word, head in zip(words, heads, strict=True):
            tagged = WORDS.get(word, ("X", "PUNCT", word))
            rows.append((*tagged, head if parse else None, "punct" if tagged[0] == "X" else "dep"))
    return Annotations(*np.array(rows, object).reshape(-1, 5).T)


@pytest.fixture(scope="module")
def resources(tmp_path_factory):
    directory = tmp_path_factory.mktemp("resources")
    (directory / "lm").write_text(ARPA)
    (directory / "lexicon").write_text(LEXICON)
    model, lexicon = read_arpa(directory / "lm"), read_lexicon(directory / "lexicon")
    tables = {
        **{f"{name} language model": model for name in ("source", "target", "target tag")},
        # Known unigrams: saw 3, dog 4, ! 5, the 7, cat 8, <s> 14, </s> 14, so the quartile bounds
        # are 4, 7, 8, 14. Bigrams: "cat saw" 3 and "the dog" 4, with bounds 3, 4, 5, 8. Trigrams:
        # "cat saw the" 3, with bounds 3, 4, 4, 5.
        "source counts": count_corpus({"cat saw the": 3, "the dog": 4, "cat !": 5, "12": 2}),
        "target counts": count_corpus({"El gato vio": 3, "el": 3, "3.5": 3, "gato 3.5 x": 1}),
        "source tag counts": count_corpus({"D N V": 3}),
        "target tag counts": count_corpus({"P N": 3, "N V X D": 3, "C": 3}),
        "translation counts": lexicon.count_translations(),
        "lexical table": lexicon.build_pair_table(),
        "aligner": lexicon.build_pair_table(),
        "target stop words": build_table({"el": 1}),
        "source senses": build_table({"cat": 8, "saw": 25}),
        "target senses": build_table({"gato": 3}),
    }
    sides = "source", "target"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("comet_sauqe.quest.features.batch.annotate_sentences", annotate_sentences)
        yield Resources({"source": "en", "target": "es"}, dict.fromkeys(sides, ""), sides, tables)


def build_texts(*pairs, links=None):
    return Texts(
        {
            extras.TEXT: pairs,
            extras.PSEUDO_REFERENCES: [("un gato", "vio")] * len(pairs),
            extras.WORD_PROBABILITIES: [[math.log(0.25), 0.0]] * len(pairs),
            extras.WORD_TAGS: [(8, 2)] * len(pairs),
            **({extras.ALIGNMENTS: links} if links else {}),
        },
        tokenized=True,
    )


def build_extractor(name, resources, level=None):
    """Return an extractor with only the resources that the feature `name` declares."""
    feature = FEATURES[name]
    return FeatureExtractor(
        level or feature.level, [feature], resources.select_required(feature.requirements)
    )


# cat, saw after cat, the after cat saw, </s>. "The" and the rest are unknown.
SOURCE_SCORE = -2 - 0.25 - 0.0625 - 1
TRANSLATIONS = {0.01: (4, 2, 1), 0.05: (3, 2, 1), 0.1: (2, 1, 1), 0.2: (2, 1, 0), 0.5: (1, 1, 0)}
SENTENCE = {
    1001: 8,
    1002: 9,
    1003: 8 / 9,
    1004: 9 / 8,
    1005: 1 / 8,
    1006: 19 / 8,
    1007: 1,
    1008: 1,
    1009: SOURCE_SCORE,
    1010: 10 ** (-SOURCE_SCORE / 4),
    1011: 10 ** (-SOURCE_SCORE / 3),
    1012: -4,
    1013: 10 ** (4 / 3),
    1014: 10**2,
    1015: 9 / 7,
    **{
        first + 2 * step: value
        for step, (the, cat, saw) in enumerate(TRANSLATIONS.values())
        for first, value in (
            (1016, (2 * the + cat + saw) / 8),
            (1026, (7 * the + 8 * cat + 3 * saw) / 8),  # "The" is not in the corpus
            (1036, (the / 7 + cat / 8 + saw / 3) / 8),
        )
    },
    1046: 2 / 8,
    1047: 2 / 8,
    1048: 1 / 8,
    1049: 0,
    1050: 2 / 7,
    1051: 1 / 7,
    1052: 0,
    1053: 0,
    1054: 1 / 6,
    1055: 0,
    1056: 0,
    1057: 0,
    1058: 5 / 8,
    1059: 3 / 7,
    1060: 1 / 6,
    1061: (8 + 3 + 7 + 4 + 2 + 5) / 8,
    1062: 2,
    1063: 2 / 9,
    1064: 1,
    1065: 1 / 9,
    1072: 1,
    1073: 1 / 9,
    **dict.fromkeys(range(1066, 1072), 0),
    1074: 2,
    1075: 2,
    1076: 0,
    1077: 1 / 8,
    1078: 0,
    1079: 1 / 9,
    1080: 3 / 8,
    1081: 4 / 9,
    1082: 27 / 32,
    1083: 3 / 8,
    1084: 3 / 9,
    1085: 9 / 8,
    1086: -2,
    1087: 10 ** (2 / 3),
    1088: 2 / 8,
    1089: 1 / 8,
    1090: 2 / 9,
    1091: 1 / 9,
    1092: 9 / 8,
    1093: 9 / 8,
    1094: 0,
    # cat-The and saw-cat match. dog-the matches reversed, as el-gato. dog-12 matches gato-3.5.
    1098: 3 / 8,
    1099: 4 / 8,
    1100: 2 / 8,
    1101: 1,
    "decoder_total_log_probability": -math.log(4),
    "decoder_mean_log_probability": -math.log(2),
    "decoder_least_log_probability": -math.log(4),
    "decoder_share_below_half": 0.5,
    "decoder_log_probability_deviation": math.log(2),
    "good_words": 6,
    "good_word_share": 0.75,
    "bad_words": 2,
    "bad_word_share": 0.25,
}
# For the features that are 0 above.
NONZERO_CASES = {
    ("a : b ; ; ? it cat", "El 1 。 ， ： ： ： x"): {
        1066: 2,
        1067: 2 / 8,
        1068: 2,
        1069: 2 / 8,
        1070: 1,
        1071: 1 / 8,
        1075: 5,
        1076: 1 / 8,
        1078: 1 / 8,
        1094: 1,
    },
    ("<s> cat ! </s>", "gato （ ） “ don't ”"): {
        1049: 2 / 4,
        1052: 2 / 3,
        1053: 1 / 3,
        1057: 1,
        1007: 0,
        1008: 0,
        1012: -1.5,
    },
    ("<s> the dog", "x"): {1055: 1},
}


def get_feature_key(feature):
    return feature.number or feature.name


def list_feature_names(level):
    return [name for name, feature in FEATURES.items() if feature.level == level]


@pytest.mark.parametrize("name", list_feature_names("sentence"))
def test_sentence_features(name, resources):
    texts = build_texts((SOURCE, TARGET), *NONZERO_CASES, links=[LINKS, [], [], []])
    first, *others = build_extractor(name, resources).compute_matrix(texts)[:, 0]
    key = get_feature_key(FEATURES[name])
    assert first == pytest.approx(SENTENCE[key])
    for value, expected in zip(others, NONZERO_CASES.values(), strict=True):
        assert value == pytest.approx(expected.get(key, value))


# For El, the first gato, "(", and the second gato.
WORD = {
    1: ("El", "gato", "(", "gato"),
    2: ("<s> El", "El gato", "vio (", "el gato"),
    3: ("El gato", "gato vio", "( el", "gato 3.5"),
    4: ("<s> <s> El", "<s> El gato", "gato vio (", "( el gato"),
    5: ("El gato vio", "gato vio (", "( el gato", "gato 3.5 ."),
    6: ("<s> El gato", "El gato vio", "vio ( el", "el gato 3.5"),
    7: (1, 2, 1, 2),
    8: ("B-The", "B-cat", "O", "I-cat"),
    9: ("El <s>", "gato The", "NULL", "gato The"),
    10: ("El cat", "gato saw", "NULL", "gato saw"),
    11: ("The <s>", "cat <s>", "NULL", "cat ("),
    12: ("The <s>", "cat El", "NULL", "cat el"),
    13: ("The gato", "cat vio", "NULL", "cat 3.5"),
    14: ("The vio", "cat (", "NULL", "cat ."),
    15: (5, 7, 1, 3),
    16: ("P", "N", "X", "N"),
    17: ("D", "N", "NULL", "N"),
    18: ("NULL P", "P N", "V X", "D N"),
    19: ("P N", "N V", "X D", "N C"),
    20: ("NULL NULL P", "NULL P N", "N V X", "X D N"),
    21: ("P N V", "N V X", "X D N", "N C X"),
    22: ("NULL P N", "P N V", "V X D", "D N C"),
    23: (1, 0, 0, 0),
    27: (1, 1, 0, 1),
    28: (0, 3, 0, 3),
    29: (0, 1, 0, 1),
    30: (5, 7, 7, 4),
    31: (0, 8, 0, 8),
    32: (1, 2, 1, 2),
    33: (1, 2, 0, 2),
    34: (1, 1, 0, 1),
    35: (1, 1, 0, 1),
    36: (1, 1, 0, 1),
    37: (2, 3, 0, 1),
    38: (0, 1, 0, 1),
    39: (2, 3, 3, 1),
    40: (2, 3, 0, 3),
    "ending": ("el", "to", "(", "to"),
    "is_capitalised": (1, 0, 0, 0),
    "sentence_length_band": (6, 6, 6, 6),
    "log_probability_band": (-1, 3, -1, 3),
    "translation_probability_band": (0, 0, 11, 0),
}
# For "Sol , -1e3 nan", as a translation of "sol".
OTHER_WORDS = {24: (0, 1, 0, 0), 25: (1, 0, 0, 0), 26: (0, 0, 1, 0), "is_copied": (1, 0, 0, 0)}


@pytest.mark.parametrize("name", list_feature_names("word"))
def test_word_features(name, resources):
    texts = build_texts(
        ("sol", "Sol , -1e3 nan"), ("a", ""), (SOURCE, TARGET), links=[[], [], LINKS]
    )
    (_, other), (_, empty), (_, words) = build_extractor(name, resources).iterate_word_features(
        texts
    )
    key = get_feature_key(FEATURES[name])
    actual = other if key in OTHER_WORDS else [words[index] for index in (0, 1, 3, 5)]
    assert actual == [(str(value),) for value in (WORD | OTHER_WORDS)[key]]
    assert empty == []


def test_remaining_back_off_scores(resources):
    texts = build_texts(("a", "x gato vio"), ("a", "El gato 3.5"))
    scores = [
        words for _, words in build_extractor("back_off", resources).iterate_word_features(texts)
    ]
    assert scores == [[("1",), ("2",), ("5",)], [("5",), ("7",), ("4",)]]
    assert next(
        build_extractor("tag_back_off", resources).iterate_word_features(
            build_texts(("a", "El gato vio"))
        )
    )[1][2] == ("6",)


DOCUMENT = {
    # Target: gato x3, vio, ve. Source: cat x2, saw, sees, dog.
    9988: 2 / 3,
    9989: 1 / 4,
    9990: 8 / 3,
    9991: 3 / 2,
    9992: 2 / 3,
    9993: 9 / 4,
    9994: 2,
    9995: 1 / 2,
    9996: 4,
    "sentence_score_maximum": 5,
    "sentence_score_minimum": 1,
    "sentence_score_mean": 8 / 3,
    "sentence_score_median": 2,
    "sentence_score_first_quartile": 1.5,
    "sentence_score_third_quartile": 3.5,
}
AGGREGATED = {
    "source_tokens": 11,  # summed
    "target_tokens_per_type": 12 / 9,  # recomputed
    "source_token_length": (19 / 8 + 7 / 2 + 1) / 3,  # averaged
    "source_noun_share": 3 / 11,  # pooled
}


@pytest.mark.parametrize("name", [*list_feature_names("document"), *AGGREGATED])
def test_document_features(name, resources):
    texts = build_texts((SOURCE, TARGET), ("cat cat", "gato"), ("cat sees", "gato ve"), ("a", "b"))
    texts = texts.copy_with_extra(extras.DOCUMENTS, "zaz" + "z").copy_with_extra(
        extras.SENTENCE_SCORES, [1, 9, 2, 5]
    )
    first, _ = build_extractor(name, resources, "document").compute_matrix(texts)[:, 0]
    assert first == pytest.approx(AGGREGATED.get(name) or DOCUMENT[get_feature_key(FEATURES[name])])


def test_the_sets_have_their_published_sizes_and_order():
    sets = build_feature_sets()
    sizes = {name: len(sets[name]) for name in ("baseline17", "blackbox79", "word40", "document9")}
    assert list(sizes.values()) == [17, 79, 40, 9]
    assert [feature.number for feature in sets["word40"]] == list(range(1, 41))
    assert [feature.number for feature in sets["baseline17"]][3:8] == [1009, 1012, 1015, 1022, 1036]


def test_a_missing_resource_is_named(resources):
    without_target_tagger = replace(resources, pipelines={"source": ""})
    extractor = FeatureExtractor("sentence", get_features(["blackbox79"]), without_target_tagger)
    with pytest.raises(SauqeError, match=r"target_content_word_share and 8 more .* target tagger"):
        extractor.compute_matrix(build_texts(("a", "b")))
    assert len(extractor.drop_unavailable_features([]).features) == 70


words = st.lists(
    st.sampled_from([*WORDS, *SOURCE.split(), "(", "日"])
    | st.text(st.characters(codec="utf-8"), max_size=3),
    max_size=6,
)


@given(st.lists(st.tuples(words.map(" ".join), words.map(" ".join)), min_size=1, max_size=4))
def test_features_are_finite_and_independent_of_other_rows(resources, pairs):
    sentence, word = (
        FeatureExtractor(k, get_features(list_feature_names(k)), resources)
        for k in ("sentence", "word")
    )
    all_rows, last_row = build_texts(*pairs), build_texts(pairs[-1])
    matrix = sentence.compute_matrix(all_rows)
    assert np.isfinite(matrix).all() and len(matrix) == len(pairs)
    assert matrix[-1] == pytest.approx(sentence.compute_matrix(last_row)[0])
    assert list(word.iterate_word_features(all_rows))[-1:] == list(
        word.iterate_word_features(last_row)
    )


@pytest.mark.parametrize("tokenized", [False, True])
@given(sources=st.lists(st.text("éñ한が ,a", max_size=12), min_size=1, max_size=3))
def test_canonically_equivalent_text_has_equal_features(resources, tokenized, sources):
    results = []
    for form in "NFC", "NFD":
        pairs = [(unicodedata.normalize(form, text),) * 2 for text in sources]
        texts = replace(build_texts(*pairs), tokenized=tokenized)
        sentence, word = (
            FeatureExtractor(level, get_features(list_feature_names(level)), resources)
            for level in ("sentence", "word")
        )
        results.append(
            (sentence.compute_matrix(texts).tolist(), list(word.iterate_word_features(texts)))
        )
    assert results[0] == results[1]
