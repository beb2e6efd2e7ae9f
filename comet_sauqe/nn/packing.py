"""Sequences of different lengths, concatenated so that linear layers see no padding."""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain, groupby

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import PackedSequence, pack_sequence


def copy_to_device(tensor: Tensor, device: torch.device) -> Tensor:
    """Copy a CPU tensor to `device`. On CUDA this does not wait for the work that is queued."""
    if device.type != "cuda":
        return tensor.to(device)
    return tensor.pin_memory().to(device, non_blocking=True)


class Packing:
    """Converts between packed tensors [N, ...] and right-padded ones [B, L, ...].

    B sequences hold N tokens in all, and the longest has L.
    """

    def __init__(self, lengths: Tensor, device: torch.device) -> None:
        self.lengths = lengths.cpu()  # [B]
        mask = torch.arange(int(self.lengths.max())) < self.lengths[:, None]
        rows, positions = mask.nonzero(as_tuple=True)
        self.mask = copy_to_device(mask, device)  # [B, L], true at real tokens
        self.rows = copy_to_device(rows, device)  # [N], each token's sequence
        self.positions = copy_to_device(positions, device)  # [N], its position there, from 0
        self._slots = self.rows * mask.shape[1] + self.positions

    def pad(self, packed: Tensor) -> Tensor:
        """Map [N, ...] to [B, L, ...], with zeros as padding."""
        padded = packed.new_zeros(self.mask.numel(), *packed.shape[1:])
        return padded.index_copy_(0, self._slots, packed).unflatten(0, self.mask.shape)

    def pack(self, padded: Tensor) -> Tensor:
        """Map [B, L, ...] to [N, ...]."""
        return padded.flatten(0, 1).index_select(0, self._slots)

    def split(self, packed: Tensor) -> tuple[Tensor, ...]:
        """Return each sequence of `packed` [N, ...]."""
        return packed.split(self.lengths.tolist())

    def run_lstm(self, lstm: nn.LSTM, packed: Tensor) -> tuple[Tensor, Tensor]:
        """Return the outputs [N, d] and the final states [directions, B, d / directions]."""
        # It reads all the first tokens, then all the second ones.
        order = pack_sequence(list(self.split(torch.arange(len(packed)))), enforce_sorted=False)
        assert order.sorted_indices is not None
        tokens, rows = (
            copy_to_device(x, packed.device) for x in (order.data, order.sorted_indices)
        )
        by_time = PackedSequence(packed.index_select(0, tokens), order.batch_sizes, rows)
        outputs, (final, _) = lstm(by_time)
        return torch.empty_like(outputs.data).index_copy(0, tokens, outputs.data), final

    def find_indices(self, starts: Sequence[int], counts: Sequence[int]) -> Tensor:
        """Return the indices of `counts[b]` tokens of each sequence b, from `starts[b]` on."""
        # Found on the CPU: selecting by a mask would wait for a GPU.
        lengths, sizes = self.lengths.numpy(), np.array(counts)
        firsts = lengths.cumsum() - lengths + starts
        indices = np.repeat(firsts - (sizes.cumsum() - sizes), sizes) + np.arange(sizes.sum())
        return copy_to_device(torch.from_numpy(indices), self.rows.device)

    @cached_property
    def runs(self) -> list[tuple[int, int]]:
        """The length and the number of each run of neighbouring sequences of one length."""
        return [(length, len(list(run))) for length, run in groupby(self.lengths.tolist())]

    @cached_property
    def bounds(self) -> Tensor:
        """Where each sequence starts, and the last ends: int32 [B + 1]."""
        return copy_to_device(F.pad(self.lengths.cumsum(0), (1, 0)).int(), self.rows.device)

    def build_reversal_indices(self) -> Tensor:
        """Return indices [N] that reverse the order within each sequence."""
        return self.bounds[self.rows + 1] - 1 - self.positions


def pack_ids(sequences: Sequence[Sequence[int]], device: torch.device) -> tuple[Tensor, Packing]:
    """Return the concatenated ids [N] of `sequences` on `device`, and their packing."""
    ids = torch.from_numpy(np.fromiter(chain.from_iterable(sequences), np.int64))
    lengths = torch.tensor([len(sequence) for sequence in sequences])
    return copy_to_device(ids, device), Packing(lengths, device)
