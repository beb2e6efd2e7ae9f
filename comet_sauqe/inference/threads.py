"""Running batches in parallel on a CPU's cores, and prefetching."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice

import torch

_MAX_STREAMS = 16  # they share Python's lock, so further cores go to each stream's operations


@contextmanager
def inference_context(device: torch.device) -> Iterator[None]:
    """Disable gradients, and any autocast that a caller such as a training loop has enabled."""
    with torch.no_grad(), torch.autocast(device.type, enabled=False):
        yield


@contextmanager
def use_torch_threads(count: int) -> Iterator[None]:
    """Set torch's number of threads to `count` within the block."""
    original = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(original)


def map_batches[T, R](
    function: Callable[[T], R], batches: Sequence[T], device: torch.device
) -> list[R]:
    """Run a network on each batch. On a GPU this only queues the work.

    On a CPU each core takes whole batches. That is faster than sharing every operation among
    the cores, which then wait for one another and pass data between their caches.
    """

    def run_batch(batch: T) -> R:
        with inference_context(device):
            return function(batch)

    # glibc gives large blocks back to the kernel, only to fault them in again for the next layer,
    # unless it has seen a larger one freed (up to 32 MB).
    torch.empty(31 << 20, dtype=torch.uint8)
    cores = torch.get_num_threads()
    streams = min(cores, len(batches), _MAX_STREAMS) if device.type == "cpu" else 1
    if streams <= 1:
        return [run_batch(batch) for batch in batches]
    share = (cores // streams,)
    # A thread's setting is also the default for threads that start later, so it is put back.
    with (
        use_torch_threads(cores),
        ThreadPoolExecutor(streams, "", torch.set_num_threads, share) as pool,
    ):
        return list(pool.map(run_batch, batches))


def map_with_prefetch[T, R](function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Yield `function` of each item, while another thread works on the next."""
    items = iter(items)
    for result in map(function, islice(items, 1)):
        with ThreadPoolExecutor(1) as pool:
            for item in items:
                future = pool.submit(function, item)
                yield result
                result = future.result()
        yield result
