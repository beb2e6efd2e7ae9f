"""The base class of models that tokenize a pair and run one network over it."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from torch import Tensor

from comet_sauqe.models.base import Model
from comet_sauqe.models.batching import TokenPair


class NetworkOutput(NamedTuple):
    """The tensors that a network computes for a batch of B pairs."""

    values: Tensor  # on the scale of the labels: [B]
    logits: dict[str, Tensor]  # of BAD, by kind of tag: `count_tags` for each pair, concatenated
    extras: Mapping[str, Tensor] = {}  # the raw output of each further sentence head: [B]


Forward = Callable[[Sequence[TokenPair]], NetworkOutput]


class NeuralModel(Model):
    """A model with a tokenizer and a network."""

    @property
    @abstractmethod
    def window_size(self) -> int:
        """The maximum number of subwords, source and translation together, in one pass."""

    @property
    @abstractmethod
    def width(self) -> int:
        """The size of the network's token vectors."""

    @property
    def tag_kinds(self) -> list[str]:
        """The kinds of tag that the network has heads for."""
        return list(self.thresholds)

    @abstractmethod
    def tokenize(self, pairs: Sequence[tuple[str, str]], spans: bool = True) -> list[TokenPair]:
        """Split normalized pairs into subwords, with their character offsets if `spans` is set."""

    @abstractmethod
    def forward(self, batch: Sequence[TokenPair]) -> NetworkOutput:
        """Run the network on pairs of at most `window_size` subwords."""

    def build_forward(self, allow_int8: bool) -> tuple[str, Forward]:
        """Return the precision and the function to score with. `allow_int8` permits int8."""
        return "fp32", self
