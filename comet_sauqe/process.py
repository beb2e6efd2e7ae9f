"""Process-wide settings, which only a command may change."""

import atexit
import ctypes
import gc
import platform
import sys

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # from glibc's malloc.h


def raise_gc_threshold() -> None:
    """Collect garbage less often, since importing torch creates a million long-lived objects."""
    gc.set_threshold(200_000)
    atexit.register(_skip_last_collection)


def _skip_last_collection() -> None:
    """Skip the collection at exit, unless Triton is loaded: it would report leaks."""
    if "triton" not in sys.modules:
        gc.freeze()


def raise_malloc_thresholds() -> None:
    """Stop glibc from unmapping large buffers, such as logits, that each step allocates again."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, -1)
