"""A trained QE Brain predictor with its vocabulary: from text to features, with no fairseq."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import torch
from sentencepiece import SentencePieceProcessor
from torch import Tensor

from comet_sauqe.data.prepared import VOCABULARY_FILE
from comet_sauqe.data.sentence_keys import match_sentences
from comet_sauqe.models.batching import TokenPair, build_token_pairs
from comet_sauqe.nn.features import Features, Shortlister, extract_features
from comet_sauqe.nn.packing import Packing, pack_ids
from comet_sauqe.nn.predictor import Memory, Predictor, PredictorConfig
from comet_sauqe.storage.checkpoints import read_fairseq_checkpoint
from comet_sauqe.storage.model_directory import CorruptFileError, load_weights

WINDOW_SIZE = 512


class TextPredictor(torch.nn.Module):
    """A predictor network with its SentencePiece vocabulary."""

    seen: Tensor
    window_size = WINDOW_SIZE

    def __init__(self, config: PredictorConfig, sentencepiece: bytes, seen: Tensor) -> None:
        """`seen` holds the key of every sentence that the predictor was trained on."""
        super().__init__()
        self.network = Predictor(config)
        self.vocabulary = SentencePieceProcessor()
        try:
            self.vocabulary.LoadFromSerializedProto(sentencepiece)
        except RuntimeError as error:
            raise CorruptFileError(VOCABULARY_FILE) from error
        self.register_buffer("seen", seen)

    @property
    def width(self) -> int:
        """The size of the network's token vectors."""
        return self.network.config.width

    @property
    def device(self) -> torch.device:
        """The device of the weights."""
        return self.seen.device

    @classmethod
    def from_fairseq(cls, path: Path) -> Self:
        """Load a checkpoint of `fairseq-train --task qe_brain`."""
        checkpoint = read_fairseq_checkpoint(path)
        state = checkpoint["task_state"]
        config = PredictorConfig(**state["predictor"])
        predictor = cls(config, state["sentencepiece"].numpy().tobytes(), state["seen"].clone())
        weights = {k.removeprefix("predictor."): t.float() for k, t in checkpoint["model"].items()}
        load_weights(predictor.network, {name: t.clone() for name, t in weights.items()}, path)
        return predictor

    def has_seen(self, texts: Sequence[str]) -> list[bool]:
        """Return whether the predictor was trained on each of `texts`."""
        return list(match_sentences(texts, self.seen.cpu().numpy()).tolist())

    def tokenize(self, pairs: Sequence[tuple[str, str]], spans: bool = False) -> list[TokenPair]:
        """Split pairs into subwords, with their character offsets if `spans` is set."""
        texts = [text for pair in pairs for text in pair]
        if not (spans and texts):
            return build_token_pairs(self.vocabulary.encode(texts))
        found = self.vocabulary.encode(texts, return_type="offset_mapping")
        return build_token_pairs(
            [text["ids"] for text in found], [text["offsets"] for text in found]
        )

    def build_shortlist(self) -> Shortlister:
        """Return a fast int8 search for the likeliest tokens. It runs on a CPU."""
        from comet_sauqe.nn.quantization.int8 import Shortlist

        return Shortlist(self.network.table.detach())

    def encode(self, batch: Sequence[TokenPair]) -> Memory:
        """Return the encoder's states for the sources of `batch`."""
        eos = self.vocabulary.eos_id()
        return self.network.encode(*pack_ids([[*p.source, eos] for p in batch], self.device))

    def forward(
        self,
        batch: Sequence[TokenPair],
        shortlist: Shortlister | None = None,
        memory: Memory | None = None,
    ) -> tuple[Features, Packing]:
        """Packed features for <s>, each subword of the translation, and </s>."""
        bos, eos, device = self.vocabulary.bos_id(), self.vocabulary.eos_id(), self.device
        target, packing = pack_ids([[bos, *pair.target, eos] for pair in batch], device)
        states = self.network(memory or self.encode(batch), target, packing)
        return extract_features(self.network, states, target, shortlist), packing
