"""From parallel text to the predictor's data: fairseq's binary files and a joint vocabulary.

The text is streamed, so memory grows by hashes and lengths only.
"""

import io
import logging
from array import array
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import batched, islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sentencepiece import SentencePieceProcessor, SentencePieceTrainer

from comet_sauqe.data.cleaning import CorpusCleaner, ParallelPair, normalize_pair
from comet_sauqe.data.parallel import check_corpus, read_raw_pairs
from comet_sauqe.data.prepared import EMBEDDINGS_FILE, SEEN_KEYS_FILE, VOCABULARY_FILE
from comet_sauqe.errors import SauqeError
from comet_sauqe.io.atomic import write_lines
from comet_sauqe.progress import track_progress
from comet_sauqe.training.pretrained_vocabulary import select_subwords

logger = logging.getLogger(__name__)

_HELD_OUT_PAIRS = 1000  # about this many, and at most a twentieth, when no dev set is given
_VOCABULARY_CHARACTERS = 20_000_000  # SentencePiece needs memory in proportion to its sample
_MAX_LENGTH_RATIO = 3
# The ids that fairseq's Dictionary assigns.
_SPECIAL_IDS: dict[str, Any] = {"bos_id": 0, "pad_id": 1, "eos_id": 2, "unk_id": 3}


@dataclass(frozen=True)
class PreparationConfig:
    """The inputs and settings of `prepare_data`."""

    languages: tuple[str, str]
    corpora: Sequence[tuple[Path, Path]]
    dev: Sequence[tuple[str, str]]
    excluded: Sequence[str]  # sentences that the predictor must never see
    vocabulary_size: int
    max_length: int
    encoding: str | None = None
    pretrained: str | None = None  # an encoder to take the subwords and their embeddings from


@dataclass(frozen=True)
class PreparationReport:
    """The size of each split and of the vocabulary, and the dropped pairs by reason."""

    train: int
    valid: int
    vocabulary: int
    dropped: dict[str, int]


def prepare_data(config: PreparationConfig, output_directory: Path) -> PreparationReport:
    """Write the vocabulary and the binarized splits into the empty `output_directory`.

    Raises:
        SauqeError: If a corpus is invalid, too little text remains, or fairseq is not installed.
    """
    writer = _DatasetWriter(config, output_directory)
    clean_path = output_directory / "clean.tsv"
    pair_count, character_count, dropped = _clean_corpora(config, clean_path)
    if not pair_count:
        raise SauqeError(f"no pairs are left after cleaning: {dict(dropped)}")

    # Holding out by source keeps a sentence's other translations out of the training set.
    period = max(20, pair_count // _HELD_OUT_PAIRS)

    def select_pairs(held_out: bool) -> Iterator[ParallelPair]:
        for pair in _read_clean_pairs(clean_path):
            if held_out == (not config.dev and pair.source_key % period == 0):
                yield pair

    logger.info("Learning the vocabulary.")
    sample = islice(select_pairs(False), 0, None, 1 + character_count // _VOCABULARY_CHARACTERS)
    texts = (side for pair in sample for side in (pair.source, pair.target))
    if config.pretrained:
        vocabulary, embeddings = select_subwords(config.pretrained, texts, config.vocabulary_size)
        np.save(output_directory / EMBEDDINGS_FILE, embeddings)
    else:
        vocabulary = _learn_vocabulary(texts, config.vocabulary_size)
    writer.write_vocabulary(vocabulary)

    logger.info("Encoding.")
    dev = (normalize_pair(*pair) for pair in config.dev) if config.dev else select_pairs(True)
    valid_keys = writer.write_split("valid", dev, vocabulary, dropped)
    train_keys = writer.write_split(
        "train", iter(track_progress(select_pairs(False), pair_count)), vocabulary, dropped
    )
    np.save(output_directory / SEEN_KEYS_FILE, np.unique(train_keys))
    clean_path.unlink()
    return PreparationReport(
        len(train_keys) // 2, len(valid_keys) // 2, len(vocabulary), dict(dropped.most_common())
    )


def _clean_corpora(config: PreparationConfig, clean_path: Path) -> tuple[int, int, Counter[str]]:
    """Write the kept pairs. Return their count, their total length and the dropped counts."""
    for files in config.corpora:
        check_corpus(*files, config.encoding)
    cleaner = CorpusCleaner(config.languages)
    cleaner.exclude_sentences(
        (side for pair in config.dev for side in normalize_pair(*pair)[:2]), "in the dev set"
    )
    cleaner.exclude_sentences(config.excluded, "in the excluded QE data")
    pair_count = character_count = 0
    with clean_path.open("w", encoding="utf-8", newline="\n") as stream:
        for files in config.corpora:
            logger.info("Cleaning %s and %s.", *files)
            for pair in cleaner.clean(
                track_progress(read_raw_pairs(*files, config.encoding), None)
            ):
                print(*pair, sep="\t", file=stream)
                pair_count += 1
                character_count += len(pair.source) + len(pair.target)
    return pair_count, character_count, cleaner.dropped


def _read_clean_pairs(clean_path: Path) -> Iterator[ParallelPair]:
    with clean_path.open(encoding="utf-8", newline="\n") as stream:
        for line in stream:
            source, target, source_key, target_key = line.split("\t")
            yield ParallelPair(source, target, int(source_key), int(target_key))


def _learn_vocabulary(texts: Iterator[str], size: int) -> SentencePieceProcessor:
    model = io.BytesIO()
    try:
        SentencePieceTrainer.train(
            sentence_iterator=texts,
            model_writer=model,
            vocab_size=size,
            hard_vocab_limit=False,  # a small corpus gets a smaller vocabulary
            normalization_rule_name="nmt_nfkc_cf",  # lower case, as in the paper
            minloglevel=2,
            **_SPECIAL_IDS,
        )
    except RuntimeError as error:
        cause = str(error).rpartition("] ")[2].partition(" Increase")[0]
        raise SauqeError(f"no vocabulary of {size} pieces fits this text. {cause}") from None
    return SentencePieceProcessor(model_proto=model.getvalue())


class _DatasetWriter:
    """Writes the files that `fairseq-preprocess` would."""

    def __init__(self, config: PreparationConfig, output_directory: Path) -> None:
        root_level = logging.root.level  # importing fairseq lowers it, for every library
        try:
            from fairseq.data.indexed_dataset import make_builder
        except ImportError:
            raise SauqeError("this needs fairseq: pip install '.[fairseq]'") from None
        logging.root.setLevel(root_level)
        self.make_builder: Callable = make_builder
        self.config, self.output_directory = config, output_directory

    def write_vocabulary(self, vocabulary: SentencePieceProcessor) -> None:
        """Write the SentencePiece model, and a fairseq dictionary for each language."""
        (self.output_directory / VOCABULARY_FILE).write_bytes(vocabulary.serialized_model_proto())
        pieces = vocabulary.id_to_piece(list(range(len(_SPECIAL_IDS), len(vocabulary))))
        for language in self.config.languages:
            write_lines(
                self.output_directory / f"dict.{language}.txt", (f"{piece} 1" for piece in pieces)
            )

    def write_split(
        self,
        split: str,
        pairs: Iterator[ParallelPair],
        vocabulary: SentencePieceProcessor,
        dropped: Counter[str],
    ) -> "array[int]":
        """Binarize `pairs`, and return the source key and target key of each one written."""
        source, target = self.config.languages
        prefix = self.output_directory / f"{split}.{source}-{target}"
        stems = [f"{prefix}.{language}" for language in (source, target)]
        builders = [self.make_builder(f"{stem}.bin", "mmap", len(vocabulary)) for stem in stems]
        keys = array("q")
        for chunk in batched(pairs, 10_000):
            sources = vocabulary.encode([pair.source for pair in chunk])
            targets = vocabulary.encode([pair.target for pair in chunk])
            for pair, *sides in zip(chunk, sources, targets, strict=True):
                shorter, longer = sorted(map(len, sides))
                if longer > self.config.max_length:
                    dropped["too long"] += 1
                elif not shorter or longer > _MAX_LENGTH_RATIO * shorter:
                    dropped["lengths too different"] += 1
                else:
                    keys.extend((pair.source_key, pair.target_key))
                    for builder, ids in zip(builders, sides, strict=True):
                        builder.add_item(torch.from_numpy(np.array([*ids, _SPECIAL_IDS["eos_id"]])))
        if not keys:
            raise SauqeError(f"no pairs are left for the {split} set; give more text, or --dev")
        for builder, stem in zip(builders, stems, strict=True):
            builder.finalize(f"{stem}.idx")
        return keys
