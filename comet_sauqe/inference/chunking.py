"""Splitting a stream of pairs into chunks, and scoring each distinct pair once."""

from collections import OrderedDict, deque
from collections.abc import Callable, Iterable, Iterator

TextPair = tuple[str, str]

CHUNK_SIZE = 2048  # enough pairs to batch by length, few enough to bound memory
_MAX_MEAN_CHARACTERS = 1000  # a chunk of longer pairs has fewer of them


def split_chunks(pairs: Iterable[TextPair], size: int, first_size: int) -> Iterator[list[TextPair]]:
    """Yield lists of `pairs`, whose length doubles from `first_size` up to `size`."""
    pairs, limit = iter(pairs), min(first_size, size)
    while True:
        chunk, capacity = [], limit * _MAX_MEAN_CHARACTERS
        for pair in pairs:
            chunk.append(pair)
            capacity -= _measure_pair(pair)
            if len(chunk) == limit or capacity <= 0:
                break
        if not chunk:
            return
        yield chunk
        limit = min(2 * limit, size)


def map_deduplicated[T](
    map_chunks: Callable[[Iterator[list[TextPair]]], Iterator[list[T]]],
    chunks: Iterable[list[TextPair]],
    cache_characters: float,
) -> Iterator[T]:
    """Yield a result for each pair of `chunks`, in order.

    Args:
        map_chunks: Maps chunks to lists of results. It may read ahead.
        chunks: The pairs.
        cache_characters: The total size of the latest pairs whose results are reused.
    """
    # A pair gets an empty slot when it is read, and the slot is filled when its chunk is scored.
    slots: OrderedDict[TextPair, list[T]] = OrderedDict()
    pending: deque[tuple[list[list[T]], list[list[T]]]] = deque()

    def drop_duplicates() -> Iterator[list[TextPair]]:
        cached_characters = 0
        for chunk in chunks:
            new: dict[TextPair, list[T]] = {pair: [] for pair in chunk if pair not in slots}
            slots.update(new)
            pending.append(([slots[pair] for pair in chunk], list(new.values())))
            cached_characters += sum(map(_measure_pair, new))
            while cached_characters > cache_characters:
                cached_characters -= _measure_pair(slots.popitem(last=False)[0])
            yield list(new)

    for results in map_chunks(drop_duplicates()):
        chunk_slots, empty_slots = pending.popleft()
        for slot, result in zip(empty_slots, results, strict=True):
            slot.append(result)
        yield from (slot[0] for slot in chunk_slots)


def _measure_pair(pair: TextPair) -> int:
    return len(pair[0]) + len(pair[1]) + 150  # the constant is the overhead of an empty pair
