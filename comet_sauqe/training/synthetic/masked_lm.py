"""XLM-R's masked language model, as a source of plausible wrong words."""

import random
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

import torch
from tokenizers import Tokenizer
from torch.nn import functional as F

from comet_sauqe.errors import SauqeError
from comet_sauqe.inference.devices import has_bf16
from comet_sauqe.inference.threads import map_batches
from comet_sauqe.models.batching import TOKENS_PER_BATCH, batch_by_length
from comet_sauqe.models.regressor import join_token_ids
from comet_sauqe.nn.encoder import Encoder
from comet_sauqe.nn.packing import copy_to_device, pack_ids
from comet_sauqe.storage.hub import load_pretrained
from comet_sauqe.text.segmentation import compute_chinese_ratio

_CANDIDATES = 8
_WORD_START = "▁"


class Mask(NamedTuple):
    """A position for the model to fill."""

    original: str = ""  # the word that must not fill it


Template = list[str | Mask]


class MaskedLM:
    """The pretrained model `name` on `device`. Call `allow_words` before `fill_masks`."""

    def __init__(self, name: str, device: torch.device) -> None:
        pretrained = load_pretrained(name)
        if not pretrained.lm_head:
            raise SauqeError(f"{name} has no masked language model's head")
        with torch.device("meta"):
            self.encoder = Encoder(pretrained.config)
        self.encoder.load_state_dict(pretrained.encoder, assign=True)
        self.encoder.to(device).eval()
        self.head = {key: tensor.to(device) for key, tensor in pretrained.lm_head.items()}
        self.tokenizer = Tokenizer.from_str(pretrained.tokenizer_json)
        mask = self.tokenizer.token_to_id("<mask>")
        if mask is None:
            raise SauqeError(f"{name} has no <mask> token")
        self.mask = mask
        self.config, self.device = pretrained.config, device
        self._allowed: dict[str, int] = {}

    def allow_words(self, words: Iterable[str]) -> None:
        """Let these words fill masks. Only one that is a single subword can."""
        for word in sorted(words):
            if token := self.tokenizer.token_to_id(
                word if compute_chinese_ratio(word) else _WORD_START + word
            ):
                self._allowed[word] = token
        if len(self._allowed) < 2:
            raise SauqeError("the translations have too few words that the encoder knows")

    def fill_masks(
        self, templates: Sequence[tuple[str, Template]], rng: random.Random
    ) -> list[str | None]:
        """Fill each translation's masks, given its source. A pair that is too long gets None."""
        rows = self._encode_templates(templates)
        fits = [len(row) <= self.config.positions for row in rows]
        predictions = self._predict_words(
            {i: r for i, r in enumerate(rows) if fits[i] and self.mask in r}
        )
        texts: list[str | None] = []
        for index, (_, template) in enumerate(templates):
            options = iter(predictions.get(index, ()))
            parts = (
                p if isinstance(p, str) else _sample_word(next(options), p, rng) for p in template
            )
            texts.append("".join(parts) if fits[index] else None)
        return texts

    def _predict_words(self, rows: Mapping[int, list[int]]) -> dict[int, list[list[str]]]:
        """For each mask of each row, the likeliest words."""
        keys, words = list(rows), list(self._allowed)
        candidates = torch.tensor(list(self._allowed.values()), device=self.device)
        order = batch_by_length(list(map(len, rows.values())), TOKENS_PER_BATCH[self.device.type])
        batches = [{keys[i]: rows[keys[i]] for i in indices} for indices in order]
        outputs = map_batches(
            lambda b: self._rank_candidates(list(b.values()), candidates), batches, self.device
        )
        predictions = {}
        for batch, output in zip(batches, outputs, strict=True):
            word_lists = ([words[index] for index in indices] for indices in output.tolist())
            for key, row in batch.items():
                predictions[key] = list(islice(word_lists, row.count(self.mask)))
        return predictions

    def _encode_templates(self, templates: Sequence[tuple[str, Template]]) -> list[list[int]]:
        texts = [
            part
            for src, template in templates
            for part in (src, *template)
            if isinstance(part, str)
        ]
        encoded = iter(self.tokenizer.encode_batch_fast(texts, add_special_tokens=False))
        lone_space = self.tokenizer.token_to_id(_WORD_START)

        def encode_part(part: str | Mask) -> list[int]:
            if isinstance(part, Mask):
                return [self.mask]
            return [n for n in next(encoded).ids if n not in (lone_space, self.mask)]

        return [
            join_token_ids(encode_part(src), [n for part in template for n in encode_part(part)])
            for src, template in templates
        ]

    def _rank_candidates(self, rows: Sequence[list[int]], candidates: torch.Tensor) -> torch.Tensor:
        """For each mask in turn, the indices of the likeliest candidates."""
        flat = (token for row in rows for token in row)
        masks = copy_to_device(
            torch.tensor([i for i, n in enumerate(flat) if n == self.mask]), self.device
        )
        head = self.head
        with torch.autocast(self.device.type, torch.bfloat16, enabled=has_bf16(self.device)):
            x = self.encoder(*pack_ids(rows, self.device))[masks]
            x = F.gelu(F.linear(x, head["dense.weight"], head["dense.bias"]))
            norm = head["layer_norm.weight"], head["layer_norm.bias"], self.config.norm_epsilon
            x = F.layer_norm(x.float(), x.shape[-1:], *norm)
            logits = F.linear(x, self.encoder.tokens[candidates], head["bias"][candidates])
        return logits.topk(min(_CANDIDATES, len(candidates))).indices


def _sample_word(options: Sequence[str], mask: Mask, rng: random.Random) -> str:
    """The likelier a word, the more often it is chosen."""
    others = [word for word in options if word.lower() != mask.original.lower()] or options
    return rng.choices(others, [1 / rank for rank in range(1, len(others) + 1)])[0]
