"""Reading an input file or pipe, as bytes or as decoded lines."""

import codecs
import gzip
import io
import os
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

from comet_sauqe.errors import SauqeError

STDIN = Path("-")
MAX_IN_MEMORY_BYTES = 200_000_000  # for the formats that are held in memory

# The decoder reads a block ahead, so an exception would be attributed to the wrong line. This error
# handler substitutes a sentinel, which is detected in the line that contains it.
_UNDECODABLE = "\udfff"
codecs.register_error("sauqe-sentinel", lambda error: (_UNDECODABLE, getattr(error, "end", 0)))


class InputFile:
    """A file, a pipe or standard input (`STDIN`), in `encoding` or else UTF-8."""

    def __init__(self, path: Path, encoding: str | None = None) -> None:
        self.path, self.encoding = path, encoding or "utf-8"
        self._spool: IO[bytes] | None = None

    def __str__(self) -> str:
        return "standard input" if self.path == STDIN else str(self.path)

    @property
    def is_pipe(self) -> bool:
        """Whether the input can be read only once."""
        is_special_file = self.path.is_fifo() or self.path.is_char_device()
        return self._spool is None and (self.path == STDIN or is_special_file)

    def spool_pipe(self) -> None:
        """Copy a pipe to a temporary file, so that it can be read more than once."""
        if self.is_pipe:
            spool = tempfile.TemporaryFile()  # noqa: SIM115 (it has this object's lifetime)
            with self._open_raw() as pipe:
                shutil.copyfileobj(pipe, spool)
            self._spool = spool

    def _open_raw(self) -> IO[bytes]:
        if self._spool is not None:
            self._spool.flush()
            os.lseek(self._spool.fileno(), 0, os.SEEK_SET)
        elif self.path != STDIN:
            return self.path.open("rb")
        return open((self._spool or sys.stdin).fileno(), "rb", closefd=False)

    @contextmanager
    def open(self) -> Iterator[Any]:
        """Yield a binary stream, which is decompressed if the path ends in `.gz`.

        Raises:
            SauqeError: If the gzip data is truncated or corrupt.
        """
        try:
            with self._open_raw() as raw:
                yield gzip.open(raw) if is_gzip(self.path) else raw  # noqa: SIM115
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise SauqeError(f"{self}: truncated or invalid gzip data ({error})") from None

    def read_into_memory(self) -> io.BytesIO:
        """Return the decompressed content. Raise `SauqeError` if it exceeds MAX_WHOLE_BYTES."""
        with self.open() as stream:
            content = stream.read(MAX_IN_MEMORY_BYTES + 1)
        self.check_size(len(content))
        return io.BytesIO(content)

    def check_size(self, size: int) -> None:
        """Raise `SauqeError` if `size`, in decompressed bytes, exceeds MAX_WHOLE_BYTES."""
        if size > MAX_IN_MEMORY_BYTES:
            limit = f"{MAX_IN_MEMORY_BYTES // 10**6} MB uncompressed"
            raise SauqeError(f"{self}: the limit for this format is {limit}; split the file")

    def read_raw_lines(self, limit: int) -> Iterator[str]:
        """Yield the lines as `decode_stream` does, each of at most `limit` characters."""
        with self.open() as stream:
            yield from decode_stream(stream, self, self.encoding, limit)


def is_gzip(path: Path) -> bool:
    """Return whether `path` ends in `.gz`."""
    return path.suffix.lower() == ".gz"


def decode_stream(stream: IO[bytes], name: object, encoding: str, limit: int) -> Iterator[str]:
    """Yield the lines of `stream`, split at line feeds only, with their terminators.

    Args:
        stream: The bytes to decode.
        name: The name of the file, for error messages.
        encoding: The name of a Python codec.
        limit: The maximum number of characters in a line.

    Raises:
        SauqeError: If a line is undecodable, contains NUL or exceeds `limit`, or if the file's
            line terminator is a carriage return alone.
    """
    advice = "save it as UTF-8, or name its encoding with --encoding (such as gb18030 or utf-16)"
    try:
        text = io.TextIOWrapper(stream, encoding, "sauqe-sentinel", newline="\n")
        for number, line in enumerate(iter(partial(text.readline, limit + 4), ""), 1):
            if _UNDECODABLE in line or "\0" in line:
                cause = f"not {encoding.upper()}" if _UNDECODABLE in line else "a NUL byte"
                raise SauqeError(f"{name}, line {number}: {cause}; {advice}")
            if number == 1 and "\n" not in line and "\r" in line.rstrip():
                raise SauqeError(
                    f"{name}, line 1: carriage returns but no line feed; "
                    "save it with Unix or Windows line endings"
                )
            if len(line) > limit and (  # a BOM and CRLF add up to 3 characters
                len(line) > limit + 3 or len(strip_bom_and_newline(line)) > limit
            ):
                raise SauqeError(f"{name}, line {number}: above the limit of {limit:,} characters")
            yield line
    except (LookupError, UnicodeError) as error:
        raise SauqeError(f"{name} cannot be read as {encoding} ({error})") from None


def strip_bom_and_newline(line: str) -> str:
    """Return `line` without its terminator or a BOM, which concatenation can leave on any line."""
    return line.removeprefix("\ufeff").rstrip("\r\n")
