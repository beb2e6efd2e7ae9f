"""Atomic replacement of files and directories, and validation of output paths."""

import ctypes
import glob
import gzip
import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from comet_sauqe.errors import SauqeError
from comet_sauqe.io.inputs import STDIN, is_gzip

_AT_FDCWD, _RENAME_EXCHANGE = -100, 2  # from Linux's fcntl.h and fs.h
_DESCRIPTOR_PREFIXES = ("dev", "stdout"), ("dev", "stderr"), ("dev", "fd")


def is_device(path: Path) -> bool:
    """Return whether `path` can be written but not replaced, as with /dev/stdout or a FIFO."""
    is_descriptor = path.absolute().parts[1:3] in _DESCRIPTOR_PREFIXES
    return path.is_char_device() or path.is_fifo() or is_descriptor


@contextmanager
def replace_atomically(target: Path) -> Iterator[Path]:
    """Yield a temporary path that replaces `target` if the block raises no exception.

    The caller creates a file or a directory at that path. It inherits the mode of an existing
    `target`. If `target` is a device, it is yielded itself.
    """
    if is_device(target):
        yield target
        return
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    staging = Path(tempfile.mkdtemp(prefix=_get_staging_prefix(target), dir=target.parent))
    temporary = staging / target.name
    try:
        yield temporary
        _flush_to_disk(temporary)
        if target.exists():
            shutil.copymode(target, temporary)
        if not (temporary.is_dir() and target.is_dir()):
            os.replace(temporary, target)
        elif not _exchange_directories(temporary, target):
            target.rename(_get_backup_path(staging, target))
            temporary.rename(target)
    finally:
        _remove_staging_directory(staging, target)


def remove_stale_temporaries(target: Path) -> None:
    """Remove what a killed `replace_atomically` left. No other process may be writing `target`."""
    target = target.resolve()
    for staging in target.parent.glob(glob.escape(_get_staging_prefix(target)) + "*"):
        _remove_staging_directory(staging, target)


def _get_staging_prefix(target: Path) -> str:
    return f".{target.name}.sauqe-tmp-"


def _get_backup_path(staging: Path, target: Path) -> Path:
    return staging / f"{target.name}.old"


def _remove_staging_directory(staging: Path, target: Path) -> None:
    """Remove `staging`, after restoring `target` from its backup if the replacement was cut off."""
    if _get_backup_path(staging, target).exists() and not target.exists():
        _get_backup_path(staging, target).rename(target)
    shutil.rmtree(staging)


def _flush_to_disk(path: Path) -> None:
    for file in filter(Path.is_file, [path, *path.rglob("*")]):
        with file.open("rb+") as stream:
            os.fsync(stream.fileno())


def _exchange_directories(first: Path, second: Path) -> bool:
    """Swap two directories atomically. Return False if the OS or the file system cannot."""
    rename = getattr(ctypes.CDLL(None), "renameat2", None) if sys.platform == "linux" else None
    paths = _AT_FDCWD, os.fsencode(first), _AT_FDCWD, os.fsencode(second)
    return rename is not None and rename(*paths, _RENAME_EXCHANGE) == 0


@contextmanager
def open_output(path: Path | None) -> Iterator[Any]:
    """Yield a binary stream that atomically replaces `path`, or standard output for None.

    The stream is compressed if `path` ends in `.gz`.
    """
    if path is None:
        yield sys.stdout.buffer
        return
    try:
        with replace_atomically(path) as temporary, temporary.open("wb") as stream:
            if is_gzip(path):
                with gzip.GzipFile(fileobj=stream, mode="wb", compresslevel=6, mtime=0) as zipped:
                    yield zipped
            else:
                yield stream
    except OSError as error:
        error.filename = error.filename or str(path)  # a failed write has no filename
        raise


def write_lines(path: Path, lines: Iterable[str]) -> None:
    """Atomically write `lines` to `path` as UTF-8, with a line feed after each."""
    with open_output(path) as stream:
        stream.writelines(f"{line}\n".encode() for line in lines)


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Raise `SauqeError` if an output is a directory, one of `inputs` or another output."""
    used_paths = [Path("/dev/stdin") if path == STDIN else path for path in inputs if path]
    for output in filter(None, outputs):
        if output.is_dir():
            raise SauqeError(f"{output} is a directory; give the name of a file to write")
        if not output.is_char_device() and any(_is_same_file(output, path) for path in used_paths):
            raise SauqeError(f"{output} is already used by this command; write to another file")
        used_paths.append(output)


def check_new_directory(directory: Path) -> None:
    """Raise `SauqeError` unless `directory` is absent or empty."""
    if directory.exists() and (directory.is_file() or any(directory.iterdir())):
        raise SauqeError(f"{directory} exists and is not an empty directory; choose another")


def _is_same_file(first: Path, second: Path) -> bool:
    """Compare by inode if possible, which covers hard links and case-insensitive names."""
    both_exist = first.exists() and second.exists()
    return first.samefile(second) if both_exist else first.resolve() == second.resolve()
