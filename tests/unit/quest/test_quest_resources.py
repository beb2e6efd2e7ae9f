"""Language models, lexical tables and the aligner, built and supplied."""

import hashlib
import math
import random
import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from comet_sauqe.errors import SauqeError
from comet_sauqe.quest.estimator import QuestEstimator
from comet_sauqe.quest.resources.building import ResourceConfig, build_resources
from comet_sauqe.quest.resources.bundle import Resources
from comet_sauqe.quest.resources.language_model import (
    compute_log_probabilities,
    read_arpa,
    train_language_model,
)
from comet_sauqe.quest.resources.lexicon import align_words, read_lexicon
from comet_sauqe.quest.resources.linguistics import (
    annotate_sentences,
    count_senses,
    find_installed_pipeline,
    tokenize_text,
)
from comet_sauqe.quest.resources.ngrams import PaddedSentences
from comet_sauqe.quest.resources.tables import LookupTable, extend_keys, hash_words
from comet_sauqe.quest.texts import Texts, read_columns, read_word_probabilities
from tests.commands import ROOT
from tests.unit.quest.test_quest_features import ARPA


def build_sentences(lines):
    return PaddedSentences(hash_words("".join(lines)), np.array(list(map(len, lines))))


@given(st.lists(st.text("abc", min_size=1), min_size=1, max_size=8), st.text("abcx", max_size=3))
def test_a_language_models_probabilities_sum_to_one(corpus, history):
    model = train_language_model(build_sentences(corpus))
    following = [*(history + word for word in set("".join(corpus))), history]
    text = build_sentences(following)
    scores, _ = compute_log_probabilities(model, text)
    assert (10 ** scores[text.position == len(history) + 1]).sum() == pytest.approx(1, abs=1e-5)


def test_kneser_ney_on_a_worked_example():
    # Bigrams: <s>a 2, ab 1, ac 1, b</s> 1, c</s> 1. So the discount is 4 / (4 + 2), and of five
    # bigram types, one ends in b.
    scores, _ = compute_log_probabilities(
        train_language_model(build_sentences(["ab", "ac"]), order=2), build_sentences(["ab"])
    )
    assert 10 ** scores[2] == pytest.approx((1 - 2 / 3) / 2 + (2 / 3) * 2 / 2 * (1 / 5))


def test_the_lexicon_and_the_aligner_learn_word_translations():
    rng = random.Random(0)
    sources = [rng.sample("abcdefgh", 4) for _ in range(200)]
    pairs = [(" ".join(s).upper(), " ".join(f"{w}{w}" for w in s[::-1])) for s in sources]
    resources = build_resources(pairs, ResourceConfig(("xx", "yy"), pipelines=["none", "none"]))
    right, wrong = resources["lexical table"][
        extend_keys(hash_words("aa"), hash_words(["aa", "bb"]))
    ]
    assert right > 0.8 > 0.05 > wrong
    source, target = hash_words([*"abac", "7"]), hash_words(["aa", "cc", "aa", "unseen", "7"])
    assert align_words(resources["aligner"], source, target) == [(0, 0), (3, 1), (2, 2), (4, 4)]


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_supplied_tables_match_canonically_equivalent_words(write, form):
    word, keys = unicodedata.normalize(form, "café"), hash_words(["café"])
    model = read_arpa(write("lm", ARPA.replace("gato", word)))
    assert model[keys][0, 0] == -1.5
    lexicon = read_lexicon(write("lexicon", [f"{word} {word} 0.5"]))
    assert lexicon.build_pair_table()[extend_keys(keys, keys)] == [0.5]


def test_a_lexical_table_may_hold_natural_logs(write):
    lexicon = read_lexicon(write("lex", ["a\tb\t-0.5", "a\tc\t0"]))
    assert lexicon.probabilities == pytest.approx([math.exp(-0.5), 1])


@pytest.mark.parametrize(
    "content", ["1\t2.5\t\n3\t4\t\n", "\ufeffa;b\r\n1;2,5\r\n3;4\r\n\r\n", "1  2.5\n3 4"]
)
def test_columns_accept_common_delimiters(write, content):
    assert list(read_columns(write("columns", content), None).values()) == [[1, 3], [2.5, 4]]


@given(
    rows=st.lists(st.tuples(*[st.floats(-1e9, 1e9)] * 2), min_size=1, max_size=4),
    delimiter=st.sampled_from("\t;,"),
    layout=st.sampled_from(["{0}|{1}", "{0}|{1}|", "{0}||{1}", "{0}|{1}\n|", "\n{0}|{1}\r"]),
)
def test_columns_ignore_empty_rows_and_columns(tmp_path_factory, rows, delimiter, layout):
    path = tmp_path_factory.getbasetemp() / "columns.csv"
    lines = (layout.replace("|", delimiter).format(*row) for row in ["ab", *rows])
    path.write_bytes("".join(f"{line}\n" for line in lines).encode())
    first, second = map(list, zip(*rows, strict=True))
    assert read_columns(path, None) == {"column a": first, "column b": second}


@pytest.mark.parametrize(
    ("read", "content", "message"),
    [
        (read_arpa, ARPA[:-7], "is not a complete ARPA file"),
        (read_arpa, ARPA.replace("-3 saw\n", ""), "is not a complete ARPA file"),
        (read_arpa, ARPA.replace("-3 saw", "saw"), "line 10: not an ARPA 1-gram"),
        (read_lexicon, "a b 0.5\na 0.5\n", "line 2: expected source, target and probability"),
        (read_lexicon, "a b 17\n", "line 1: 17 is not a probability"),
        (read_columns, "nan\t1\n", "line 1: 'nan' is not a number"),
        (read_columns, "1\t2\n3\n", "line 2: 1 cells"),
        (read_word_probabilities, "-1 -2\n0.5\n", "line 2: 0.5 is not a log-probability"),
    ],
    ids=range(8),
)
def test_errors_name_the_file(write, read, content, message):
    with pytest.raises(SauqeError, match=f"file.*{message}"):
        read(write("file", content), None)


def test_senses_are_counted_for_lemmas_and_inflected_forms():
    class WordNet:
        def all_lemma_names(self, lang):
            return {"spa": ["Gato", "a_bordo"]}[lang]

        def synsets(self, word, lang):
            return {"gato": "abb", "gatos": "a"}.get(word, "")

    senses = count_senses(WordNet(), "es", ["gatos", "el"])
    assert senses[hash_words(["gato", "gatos", "el"])].tolist() == [2, 1, 0]


@pytest.mark.parametrize(
    ("language", "text", "classes", "lemma"),
    [
        ("en", "She bought books.", ["PRON", "VERB", "NOUN", "PUNCT"], "buy"),
        ("zh", "他们 喜 欢音乐。", ["PRON", "VERB", "NOUN", "PUNCT"], "喜欢"),
    ],
)
def test_spacy_annotates_pretokenized_text(language, text, classes, lemma):
    if not (pipeline := find_installed_pipeline(language)):
        pytest.skip("`make install` installs spaCy's pipelines")
    annotations = annotate_sentences(
        pipeline, [[], tokenize_text(text, language, False)], parse=True
    )
    assert (list(annotations.classes), annotations.lemmas[1], list(annotations.heads)) == (
        classes,
        lemma,
        [1] * 4,
    )


@pytest.mark.parametrize(
    "source", ["It costs 1.5 euros.", "The caf\u00e9 is open.", "the cafe\u0301 is open"]
)
def test_corpus_overlap_is_detected_in_resources_of_version_0_1(source):
    """The stored corpus has these two sentences, with the second in NFD."""
    resources = Resources.load(ROOT / "tests/fixtures/quest/format-1-resources")
    resources.check_unseen(["Another sentence."])
    with pytest.raises(SauqeError, match="1 of the 2 training rows"):
        resources.check_unseen([source, "Another sentence."])


@pytest.mark.parametrize("stored_form", ["NFC", "NFD"])
@pytest.mark.parametrize("query_form", ["NFC", "NFD"])
def test_held_out_predictions_are_found_in_either_normal_form(stored_form, query_form):
    stored = unicodedata.normalize(stored_form, "café\nété").encode()
    keys = np.frombuffer(hashlib.blake2b(stored, digest_size=8).digest(), "<u8")
    estimator = QuestEstimator(None, {}, held_out=LookupTable(keys, np.array([0.25])))
    pair = tuple(unicodedata.normalize(query_form, text) for text in ("café", "été"))
    assert estimator.find_held_out(Texts.from_pairs([("other", "pair"), pair])) == {1: 0.25}
