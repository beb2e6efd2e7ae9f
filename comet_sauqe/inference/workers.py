"""Scoring on several devices, with a worker process for each."""

from collections import deque
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import cycle
from pathlib import Path

import torch

from comet_sauqe.errors import SauqeError
from comet_sauqe.estimate import Estimate
from comet_sauqe.inference.chunking import CHUNK_SIZE, TextPair
from comet_sauqe.inference.engine import InferenceEngine
from comet_sauqe.models.base import Model
from comet_sauqe.models.registry import load_model

_MAX_TASK_SIZE = 8 * CHUNK_SIZE  # within one task, tokenizing and scoring overlap


class MultiDeviceEngine(InferenceEngine):
    """An engine that moves `model` to the first of `devices`, and uses more for large inputs."""

    def __init__(
        self, model: Model, devices: Sequence[torch.device], precision: str = "auto"
    ) -> None:
        super().__init__(model.to(devices[0]), precision)  # this fills the workers' cache too
        self._devices = devices if model.is_persisted else devices[:1]
        self._requested_precision = precision

    def _select_devices(self, count: int | None) -> Sequence[torch.device]:
        """Return at most one device for each full chunk, since a worker is slow to start."""
        return self._devices[: None if count is None else max(1, count // CHUNK_SIZE)]

    def get_chunk_size(self, count: int | None) -> int:
        if (device_count := len(self._select_devices(count))) == 1:
            return CHUNK_SIZE
        return _MAX_TASK_SIZE if count is None else min(_MAX_TASK_SIZE, -(-count // device_count))

    def map_chunks(
        self, chunks: Iterator[list[TextPair]], count: int | None, words: bool
    ) -> Iterator[list[Estimate]]:
        if len(devices := self._select_devices(count)) == 1:
            yield from super().map_chunks(chunks, count, words)
            return
        # Unlike multiprocessing, loky does not run the user's script again in each process.
        from loky import BrokenProcessPool, Future, ProcessPoolExecutor

        threads = str(max(1, torch.get_num_threads() // len(devices)))
        pools = [ProcessPoolExecutor(1, env={"OMP_NUM_THREADS": threads}) for _ in devices]
        settings = self.model.directory, self.model.digest, self._requested_precision
        tasks: deque[Future] = deque()
        try:
            for chunk, (pool, device) in zip(chunks, cycle(zip(pools, devices, strict=True))):
                tasks.append(pool.submit(_score_chunk, chunk, words, device, *settings))
                if len(tasks) == 2 * len(pools):
                    yield tasks.popleft().result()
            while tasks:
                yield tasks.popleft().result()
        except BrokenProcessPool:
            raise SauqeError("a scoring process was killed, perhaps for lack of memory") from None
        finally:
            for pool in pools:
                pool.shutdown(kill_workers=bool(tasks))


def _score_chunk(
    pairs: list[TextPair],
    words: bool,
    device: torch.device,
    directory: Path,
    digest: str,
    precision: str,
) -> list[Estimate]:
    return _load_engine(device, directory, digest, precision).estimate_pairs(pairs, words=words)


@cache
def _load_engine(
    device: torch.device, directory: Path, digest: str, precision: str
) -> InferenceEngine:
    model = load_model(directory, offline=True)
    if model.digest != digest:
        raise SauqeError(f"{directory} has changed since it was loaded")
    return InferenceEngine(model.to(device), precision)
