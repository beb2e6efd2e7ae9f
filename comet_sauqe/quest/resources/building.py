"""Building resources from a parallel corpus and the user's own models and tables."""

import logging
from array import array
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from comet_sauqe.data.sentence_keys import compute_sentence_key
from comet_sauqe.errors import SauqeError
from comet_sauqe.progress import track_progress
from comet_sauqe.quest.resources import language_model, linguistics
from comet_sauqe.quest.resources.bundle import CORPUS_SOURCES, SIDES, Resources
from comet_sauqe.quest.resources.lexicon import read_lexicon
from comet_sauqe.quest.resources.ngrams import PaddedSentences, count_ngrams
from comet_sauqe.quest.resources.tables import LookupTable, hash_words

logger = logging.getLogger(__name__)

_MAX_TAGGED_SENTENCES = 20_000  # tagging is slow, and a few dozen tags need little text


@dataclass(frozen=True)
class ResourceConfig:
    """The settings of `build_resources`."""

    languages: tuple[str, str]
    tokenized: bool = False
    excluded: Collection[int] = ()  # the `compute_sentence_key` of sentences to exclude
    pipelines: Sequence[str] | None = None  # by default, the small ones that are installed
    wordnet: Path | None = None
    arpa: Mapping[str, Path] = field(default_factory=dict)  # by table name
    lexical_table: Path | None = None
    encoding: str | None = None


class _CorpusSide:
    """One side of the corpus, as word ids."""

    def __init__(self) -> None:
        self.vocabulary: dict[str, int] = {}
        self.words, self.bounds = array("i"), array("q", [0])

    def add_sentence(self, tokens: Sequence[str]) -> None:
        self.words.extend(self.vocabulary.setdefault(t, len(self.vocabulary)) for t in tokens)
        self.bounds.append(len(self.words))

    def build_padded_sentences(self) -> PaddedSentences:
        return PaddedSentences(
            hash_words(self.vocabulary)[np.asarray(self.words)], np.diff(self.bounds)
        )

    def sample_sentences(self, size: int) -> list[list[str]]:
        word_types, total = list(self.vocabulary), len(self.bounds) - 1
        indices = np.linspace(0, total - 1, min(size, total)).astype(int)
        spans = (self.words[self.bounds[index] : self.bounds[index + 1]] for index in indices)
        return [[word_types[word] for word in span] for span in spans]


def build_resources(pairs: Iterable[tuple[str, str]], config: ResourceConfig) -> Resources:
    """Return the resources for the (source, target) `pairs`.

    Raises:
        SauqeError: If no pair is usable, or a file or pipeline in `config` is invalid.
    """
    # The user's own files are read first, so that an invalid one fails early.
    tables = {k: language_model.read_arpa(path, config.encoding) for k, path in config.arpa.items()}
    lexicons = (
        [read_lexicon(config.lexical_table, config.encoding)] * 2 if config.lexical_table else []
    )
    wordnet = config.wordnet and linguistics.open_wordnet(config.wordnet)
    languages = dict(zip(SIDES, config.languages, strict=True))
    pipelines = _resolve_pipelines(languages, config.pipelines)
    parsed = [k for k, v in pipelines.items() if linguistics.load_pipeline(v).has_pipe("parser")]

    resources = Resources(languages, pipelines, parsed)
    sides, tables[CORPUS_SOURCES] = _read_corpus(track_progress(pairs, None), config)
    samples = (map(" ".join, side.sample_sentences(500)) for side in sides.values())
    resources.check_languages(list(zip(*samples, strict=True)))
    optional_tables = {"target stop words": linguistics.build_stop_word_table(languages["target"])}
    for name, side in sides.items():
        logger.info("Counting the %s side's %s words.", name, f"{len(side.words):,}")
        _add_ngrams(tables, name, side.build_padded_sentences(), with_model=True)
        if name in pipelines:
            logger.info("Tagging it with %s.", pipelines[name])
            sample = side.sample_sentences(_MAX_TAGGED_SENTENCES)
            tags = hash_words(
                linguistics.annotate_sentences(pipelines[name], sample, parse=False).tags
            )
            tagged = PaddedSentences(tags, np.array(list(map(len, sample))))
            _add_ngrams(tables, f"{name} tag", tagged, with_model=name == "target")
        if wordnet:
            senses = linguistics.count_senses(wordnet, languages[name], side.vocabulary)
            optional_tables[f"{name} senses"] = senses

    if not lexicons:
        from comet_sauqe.quest.resources.lexicon_training import EncodedCorpus, train_lexicons

        logger.info("Training the lexical table and the aligner.")
        encoded_sides = []
        for side in sides.values():
            lower = hash_words(word.lower() for word in side.vocabulary)
            vocabulary, word_ids = np.unique(lower, return_inverse=True)
            words = word_ids.astype(np.int32)[np.asarray(side.words)]
            encoded_sides.append(EncodedCorpus(words, np.asarray(side.bounds), vocabulary))
        lexicons = list(train_lexicons(*encoded_sides))
    tables["translation counts"] = lexicons[0].count_translations()
    tables["lexical table"], tables["aligner"] = (
        lexicon.build_pair_table() for lexicon in lexicons
    )
    tables |= {name: table for name, table in optional_tables.items() if table}
    resources.tables.update(tables)
    return resources


def _add_ngrams(
    tables: dict[str, LookupTable], name: str, corpus: PaddedSentences, with_model: bool
) -> None:
    if with_model and f"{name} language model" not in tables:
        tables[f"{name} language model"] = language_model.train_language_model(corpus)
    tables[f"{name} counts"] = count_ngrams(corpus)


def _resolve_pipelines(
    languages: Mapping[str, str], requested: Sequence[str] | None
) -> dict[str, str]:
    names = list(requested or map(linguistics.find_installed_pipeline, languages.values()))
    pipelines = {}
    for (side, language), name in zip(languages.items(), names, strict=True):
        if name is None:
            logger.warning("No spaCy pipeline for %s is installed, so it has no tags.", language)
        elif name != "none":
            if linguistics.load_pipeline(name).lang not in (language, "xx"):
                raise SauqeError(
                    f"the {side} is in {language}, but the spaCy pipeline {name} is not"
                )
            pipelines[side] = str(Path(name).absolute()) if Path(name).exists() else name
    return pipelines


def _read_corpus(
    pairs: Iterable[tuple[str, str]], config: ResourceConfig
) -> tuple[dict[str, _CorpusSide], LookupTable]:
    """Return the two sides, and a table of the sources' sentence keys."""
    sides, sources, skipped_count = {name: _CorpusSide() for name in SIDES}, array("q"), 0
    for pair in pairs:
        texts = zip(pair, config.languages, strict=True)
        tokens = [
            linguistics.tokenize_text(text, language, config.tokenized) for text, language in texts
        ]
        keys = list(map(compute_sentence_key, pair))
        if not all(tokens) or any(key in config.excluded for key in keys):
            skipped_count += 1
            continue
        sources.append(keys[0])
        for side, words in zip(sides.values(), tokens, strict=True):
            side.add_sentence(words)
    if not sources:
        raise SauqeError("the corpus has no pair with text on both sides that is not excluded")
    logger.info(
        "Read %s pairs, and skipped %d as empty or excluded.", f"{len(sources):,}", skipped_count
    )
    return sides, LookupTable.from_items(
        np.asarray(sources).view(np.uint64), np.ones(len(sources), np.uint8)
    )
