"""Running a network over pairs of any length, in windows that are batched by length."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate, chain, pairwise

import torch
from torch import Tensor

from comet_sauqe.inference.threads import map_batches
from comet_sauqe.models.batching import (
    TokenPair,
    batch_by_length,
    batch_evenly,
    compute_token_budget,
)
from comet_sauqe.models.neural import NeuralModel
from comet_sauqe.models.predictor import TextPredictor
from comet_sauqe.nn.features import Features, Shortlister
from comet_sauqe.nn.packing import Packing

_MAX_BALANCED_ROUNDS = 8  # with more batches for each core, an uneven last round costs little


def submit_windows[R, T](
    forward: Callable[[list[TokenPair]], R],
    split_output: Callable[[list[TokenPair], R], Sequence[T]],
    pairs: Sequence[TokenPair],
    model: NeuralModel | TextPredictor,
) -> Callable[[], list[list[T]]]:
    """Run `forward`, a network of `model`, on the windows of each pair.

    Returns:
        A function that waits for the work that a GPU has queued, and returns each pair's results
        by window. It divides each batch's output among its windows with `split_output`.
    """
    window_size, device = model.window_size, model.device
    windows_by_pair = [pair.split_windows(window_size) for pair in pairs]
    windows = list(chain.from_iterable(windows_by_pair))
    order = _plan_batches(list(map(len, windows)), device, model.width)
    batches = [[windows[index] for index in indices] for indices in order]
    outputs = map_batches(forward, batches, device)

    def collect_results() -> list[list[T]]:
        results: dict[int, T] = {}
        for indices, batch, output in zip(order, batches, outputs, strict=True):
            results.update(zip(indices, split_output(batch, output), strict=True))
        ordered = [results[index] for index in range(len(windows))]
        bounds = accumulate(map(len, windows_by_pair), initial=0)
        return [ordered[start:end] for start, end in pairwise(bounds)]

    return collect_results


def _plan_batches(lengths: Sequence[int], device: torch.device, width: int) -> list[list[int]]:
    """Each core takes whole batches, so a small input is divided into equal shares for them."""
    budget, core_count = compute_token_budget(device.type, width), torch.get_num_threads()
    rounds = math.ceil(sum(lengths) / (budget * core_count))
    if device.type == "cpu" and core_count > 1 and 0 < rounds <= _MAX_BALANCED_ROUNDS:
        return batch_evenly(lengths, rounds * core_count)
    return list(batch_by_length(lengths, budget))


def compute_predictor_features(
    predictor: TextPredictor, pairs: Sequence[TokenPair], shortlist: Shortlister | None = None
) -> list[Features]:
    """Return the predictor's fp32 features for each of `pairs`, which may have any length."""
    forward = partial(predictor.eval(), shortlist=shortlist)
    results = submit_windows(forward, _split_features, pairs, predictor)()
    return [Features(*map(_join_windows, zip(*windows, strict=True))) for windows in results]


def _split_features(_: list[TokenPair], output: tuple[Features, Packing]) -> list[Features]:
    features, packing = output
    blocks = (packing.split(block.cpu()) for block in features)
    return [Features(*window) for window in zip(*blocks, strict=True)]


def _join_windows(windows: Sequence[Tensor]) -> Tensor:
    """Keep the first <s>, the last </s>, and every subword between them."""
    if len(windows) == 1:
        return windows[0]
    return torch.cat([windows[0][:1], *(window[1:-1] for window in windows), windows[-1][-1:]])
