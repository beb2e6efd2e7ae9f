"""Progress bars for long-running jobs."""

import logging
from collections.abc import Iterable

from tqdm import tqdm


def track_progress[T](
    items: Iterable[T],
    total: int | None,
    shown: bool | None = None,
    done: int = 0,
    unit: str = "row",
) -> Iterable[T]:
    """Wrap `items` in a progress bar, which is drawn only on a terminal.

    Args:
        items: The items to yield.
        total: Their number, if it is known.
        shown: Whether to draw the bar. With None, it is drawn if INFO messages are logged.
        done: The number of items that an earlier run completed.
        unit: The name of one item.
    """
    if shown is None:
        shown = logging.getLogger(__package__).isEnabledFor(logging.INFO)
    bar: Iterable[T] = tqdm(
        items,
        total=total,
        initial=done,
        unit=unit,
        leave=False,
        delay=0.5,
        smoothing=0,  # items arrive in bursts, so show the mean rate
        miniters=1,
        disable=None if shown else True,
    )
    return bar


def track_block_starts(row_count: int, block_size: int) -> Iterable[int]:
    """Return the start index of each block of `block_size` rows, with a progress bar."""
    starts = range(0, row_count, block_size)
    return track_progress(starts, len(starts), unit="block")
