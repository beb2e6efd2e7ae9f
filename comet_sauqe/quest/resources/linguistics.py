"""Tokenization, and linguistic annotation from spaCy and WordNet."""

import unicodedata
import warnings
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from comet_sauqe.errors import SauqeError
from comet_sauqe.quest.resources.tables import Array, LookupTable, hash_words
from comet_sauqe.text.segmentation import find_words, normalize_text

# The Open Multilingual Wordnet's language codes.
_WORDNET_LANGUAGES = {
    "ar": "arb",
    "bg": "bul",
    "ca": "cat",
    "da": "dan",
    "el": "ell",
    "en": "eng",
    "es": "spa",
    "eu": "eus",
    "fi": "fin",
    "fr": "fra",
    "gl": "glg",
    "he": "heb",
    "hr": "hrv",
    "id": "ind",
    "is": "isl",
    "it": "ita",
    "ja": "jpn",
    "lt": "lit",
    "nb": "nob",
    "nl": "nld",
    "pl": "pol",
    "pt": "por",
    "ro": "ron",
    "sk": "slk",
    "sl": "slv",
    "sv": "swe",
    "th": "tha",
    "zh": "cmn",
}


def tokenize_text(text: str, language: str, tokenized: bool) -> list[str]:
    """Return the words and punctuation marks of `text`, in NFC.

    If `tokenized` is set, `text` is split at whitespace. Otherwise jieba segments Chinese.
    """
    text = unicodedata.normalize("NFC", text)
    if tokenized:
        return text.split()
    if language != "zh":
        return find_words(text)
    import rjieba

    return [word for word in rjieba.cut(normalize_text(text)) if word != " "]


class Annotations(NamedTuple):
    """One value for each token, with all sentences concatenated."""

    tags: Array  # of the language's own treebank
    classes: Array  # universal parts of speech
    lemmas: Array
    heads: Array  # within the sentence; a root is its own head
    relations: Array


def find_installed_pipeline(language: str) -> str | None:
    """Return the name of the small spaCy pipeline for `language`, or None if it is missing."""
    from spacy.util import is_package

    names = f"{language}_core_web_sm", f"{language}_core_news_sm"
    return next(filter(is_package, names), None)


@cache
def load_pipeline(name: str) -> Any:
    """Load the spaCy pipeline `name`, or raise `SauqeError` if it is not installed."""
    import spacy

    try:
        return spacy.load(name, exclude=["ner"])
    except OSError:
        raise SauqeError(
            f"the spaCy pipeline {name} is not installed; run `python -m spacy download {name}`"
        ) from None


def annotate_sentences(
    pipeline: str, sentences: Iterable[Sequence[str]], parse: bool
) -> Annotations:
    """Tag tokenized `sentences` with the spaCy `pipeline`, and parse them if `parse` is set."""
    from spacy.tokens import Doc

    nlp = load_pipeline(pipeline)
    documents = nlp.pipe(
        (Doc(nlp.vocab, list(tokens)) for tokens in sentences),
        disable=[] if parse else ["parser"],
        batch_size=128,
    )
    rows = [
        (token.tag_ or token.pos_, token.pos_, token.lemma_ or token.text, token.head.i, token.dep_)
        for document in documents
        for token in document
    ]
    return Annotations(*np.array(rows, object).reshape(-1, 5).T)


def build_stop_word_table(language: str) -> LookupTable | None:
    """Return spaCy's stop words for `language`, or None if it has none."""
    from spacy.util import get_lang_class

    try:
        words = get_lang_class(language).Defaults.stop_words
    except ImportError:  # spaCy does not support the language
        return None
    return (
        LookupTable.from_items(hash_words(words), np.ones(len(words), np.uint8)) if words else None
    )


def open_wordnet(directory: Path) -> Any:
    """Return NLTK's WordNet reader for the NLTK data in `directory`.

    Raises:
        SauqeError: If corpora/wordnet or the Open Multilingual Wordnet is missing or zipped.
    """
    import nltk
    from nltk.corpus.reader import CorpusReader, WordNetCorpusReader

    omw_names = sorted(path.name for path in directory.glob("corpora/omw-*") if path.is_dir())
    if not (omw_names and (directory / "corpora/wordnet").is_dir()):
        raise SauqeError(f"{directory} lacks corpora/wordnet or corpora/omw-VERSION")
    nltk.data.path.insert(0, str(directory.absolute()))
    try:
        multilingual = CorpusReader(
            nltk.data.find(f"corpora/{omw_names[-1]}"), r".*/wn-data-.*\.tab"
        )
        return WordNetCorpusReader(nltk.data.find("corpora/wordnet"), multilingual)
    except LookupError as error:
        cause = " ".join(str(error).replace("*", "").partition("Searched in")[0].split())
        raise SauqeError(f"NLTK cannot read {directory}: {cause}") from None


def count_senses(wordnet: Any, language: str, corpus_words: Iterable[str]) -> LookupTable | None:
    """Return the sense count of each lemma and of each of `corpus_words`, which may be inflected.

    The result is None if `language` has no WordNet.
    """
    if language not in _WORDNET_LANGUAGES:
        return None
    code = _WORDNET_LANGUAGES[language]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="nltk")  # about entries that it skips
        words = sorted(
            {word.lower() for word in (*wordnet.all_lemma_names(lang=code), *corpus_words)}
        )
        words = [word for word in words if "_" not in word]
        counts = np.array([len(set(wordnet.synsets(word, lang=code))) for word in words], np.int32)
    return LookupTable.from_items(hash_words(words)[counts > 0], counts[counts > 0])
