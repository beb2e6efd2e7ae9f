"""A parallel `map` for CPU-bound work on rows of text."""

from collections.abc import Callable, Iterator, Sequence

_MIN_ROWS_PER_PROCESS = 2000  # fewer rows take less time than starting a process


def map_in_processes[T, R](function: Callable[[T], R], rows: Sequence[T]) -> Iterator[R]:
    """Yield `function(row)` for each of `rows`, in order. `function` must be picklable."""
    from loky import ProcessPoolExecutor, cpu_count

    process_count = min(cpu_count(), len(rows) // _MIN_ROWS_PER_PROCESS)
    if process_count < 2:
        yield from map(function, rows)
        return
    with ProcessPoolExecutor(process_count) as pool:
        yield from pool.map(function, rows, chunksize=200)
