"""A predictor's vocabulary and initial embeddings, taken from a pretrained encoder."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import batched

import numpy as np
import torch
from sentencepiece import SentencePieceNormalizer, SentencePieceProcessor
from sentencepiece.sentencepiece_model_pb2 import ModelProto  # type: ignore[attr-defined]

from comet_sauqe.errors import SauqeError
from comet_sauqe.storage.hub import load_pretrained

_SPECIAL_PIECES = ["<s>", "<pad>", "</s>", "<unk>"]  # the first ids of XLM-R, and of fairseq

ScoredPiece = tuple[str, float]


def select_subwords(
    name: str, texts: Iterable[str], size: int
) -> tuple[SentencePieceProcessor, np.ndarray]:
    """Return a vocabulary of the encoder's subwords that are most frequent in `texts`.

    Each character of `texts` that the encoder knows is kept, so a dropped subword is spelled out.

    Returns:
        The vocabulary, of at most `size` pieces, and their embeddings [pieces, width]. The columns
        are principal components in order, so the first d are the best reduction to width d.

    Raises:
        SauqeError: If the encoder `name` is unavailable or has another kind of tokenizer, or the
            characters alone exceed `size`.
    """
    pretrained = load_pretrained(name)
    # A Unigram model's vocabulary is a list of pieces with their scores. Others have a mapping.
    pieces: list[ScoredPiece] = json.loads(pretrained.tokenizer_json)["model"]["vocab"]
    if not isinstance(pieces, list) or [piece for piece, _ in pieces[:4]] != _SPECIAL_PIECES:
        raise SauqeError(f"{name} does not have a SentencePiece vocabulary like XLM-R's")
    full, counts = _build_vocabulary(pieces), Counter[int]()
    for chunk in batched(texts, 10_000):
        counts.update(index for ids in full.encode(list(chunk)) for index in ids)
    characters = {character for index in counts for character in pieces[index][0]}
    required = [
        index
        for index, (piece, _) in enumerate(pieces)
        if piece in characters or piece in _SPECIAL_PIECES
    ]
    if len(required) > size:
        raise SauqeError(f"this text needs a vocabulary of at least {len(required)} pieces")
    by_frequency = [index for index, _ in counts.most_common()]
    selected = list(dict.fromkeys(required + by_frequency))[:size]
    embeddings = _rotate_to_principal_axes(pretrained.encoder["tokens"][selected].float())
    return _build_vocabulary([pieces[index] for index in selected]), embeddings.half().numpy()


def _build_vocabulary(pieces: Sequence[ScoredPiece]) -> SentencePieceProcessor:
    proto, kinds = ModelProto(), ModelProto.SentencePiece
    normalizer = SentencePieceNormalizer(rule_name="nmt_nfkc")  # XLM-R's
    proto.normalizer_spec.ParseFromString(normalizer.serialized_normalizer_spec())
    proto.normalizer_spec.add_dummy_prefix = proto.normalizer_spec.escape_whitespaces = True
    proto.normalizer_spec.remove_extra_whitespaces = True
    special_kinds = dict.fromkeys(_SPECIAL_PIECES, kinds.CONTROL) | {"<unk>": kinds.UNKNOWN}
    for piece, score in pieces:
        proto.pieces.add(piece=piece, score=score, type=special_kinds.get(piece, kinds.NORMAL))
    return SentencePieceProcessor(model_proto=proto.SerializeToString())


def _rotate_to_principal_axes(table: torch.Tensor) -> torch.Tensor:
    centered = table - table.mean(dim=0)
    _, axes = torch.linalg.eigh(centered.T @ centered)  # by increasing variance
    return centered @ axes.flip(1)
