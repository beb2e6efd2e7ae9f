"""The estimates of a run so far, on disk, so that the same command can resume after a kill.

The first line identifies the run. Each later line is an estimate, after a checksum of it and of its
segment. A truncated line is therefore dropped, and no estimate is attached to another segment.
"""

import json
import os
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO

import portalocker

from comet_sauqe.errors import SauqeError
from comet_sauqe.estimate import Estimate, Finding, Word
from comet_sauqe.segment import Segment
from comet_sauqe.text.tags import TAG_KINDS

_HEADER_PREFIX = b'{"comet-sauqe": '
_MAX_HEADER_BYTES = 10_000
_FILE_MODE = 0o600  # estimates quote the user's text


def serialize_segment(segment: Segment) -> bytes:
    """Return every attribute of `segment` that an estimate can depend on: all but its location."""
    return repr(segment._replace(location="")).encode()


def _compute_checksum(segment: Segment, payload: bytes) -> bytes:
    return b"%08x" % zlib.crc32(payload, zlib.crc32(serialize_segment(segment)))


def _is_valid_line(line: bytes, segment: Segment) -> bool:
    return line[:8] == _compute_checksum(segment, line[9:])


def _decode_estimate(payload: bytes) -> Estimate:
    fields = json.loads(payload)
    for kind in TAG_KINDS:
        fields[kind] = fields[kind] and [Word(**word) for word in fields[kind]]
    fields["findings"] = [Finding(**finding) for finding in fields["findings"]]
    return Estimate(**fields | {"interval": fields["interval"] and tuple(fields["interval"])})


class Journal:
    """An exclusively locked journal file, which is created if it does not exist.

    All access uses one descriptor, because on Windows a lock blocks the process's other handles.

    Raises:
        SauqeError: If another process holds the lock.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        path.parent.mkdir(parents=True, exist_ok=True)
        self._file = open(  # noqa: SIM115 (closed by `close`)
            path, "a+b", buffering=0, opener=lambda name, flags: os.open(name, flags, _FILE_MODE)
        )
        try:
            portalocker.lock(self._file, portalocker.LOCK_EX | portalocker.LOCK_NB)
        except portalocker.AlreadyLocked:
            self.close()
            raise SauqeError(f"another run is writing {path}") from None
        except portalocker.LockException:
            pass  # some cluster file systems do not support locks

    def close(self) -> None:
        """Close the file, which releases the lock."""
        self._file.close()

    def delete_file(self) -> None:
        """Close the file and then delete it, since Windows cannot delete an open file."""
        self.close()
        # Another run may have opened or deleted it since the lock was released.
        with suppress(FileNotFoundError, PermissionError):
            self.path.unlink()

    def _open_reader(self) -> IO[bytes]:
        self._file.seek(0)
        return open(self._file.fileno(), "rb", closefd=False)

    def resume_run(self, identity: Mapping[str, object], segments: Iterable[Segment]) -> int:
        """Keep the valid estimates of an earlier run, and return their number.

        Args:
            identity: What the estimates depend on, by name. It is the header of a new journal.
            segments: The segments of the input, from the first.

        Raises:
            SauqeError: If the file is not a journal, or has another `identity`.
        """
        with self._open_reader() as lines:
            header = lines.readline(_MAX_HEADER_BYTES)
            count, size = 0, 0
            is_incomplete = not header.endswith(b"\n")
            if not (is_incomplete and _HEADER_PREFIX.startswith(header[: len(_HEADER_PREFIX)])):
                self._check_header(header, identity)
                size = len(header)
                for line, segment in zip(lines, segments, strict=False):
                    if not _is_valid_line(line, segment):
                        break
                    count, size = count + 1, size + len(line)
        self._file.truncate(size)
        if not size:
            self._write_bytes(json.dumps(identity).encode() + b"\n")
        return count

    def _check_header(self, header: bytes, identity: Mapping[str, object]) -> None:
        stored = None
        with suppress(ValueError):
            stored = json.loads(header) if header.startswith(_HEADER_PREFIX) else None
        if stored is None:
            raise SauqeError(
                f"{self.path} exists and is not a scoring journal; move it or use another output"
            )
        for name, value in json.loads(json.dumps(identity)).items():
            if stored.get(name) != value:
                description = "version of comet-sauqe" if name == "comet-sauqe" else name
                raise SauqeError(
                    f"the {description} has changed since the unfinished run in {self.path}; "
                    "delete that file to start again"
                )

    def append_estimate(self, segment: Segment, estimate: Estimate) -> None:
        """Write the estimate of `segment`. Raise `SauqeError` if the write fails."""
        payload = json.dumps(estimate, default=vars).encode() + b"\n"
        self._write_bytes(b"%s %s" % (_compute_checksum(segment, payload), payload))

    def _write_bytes(self, data: bytes) -> None:
        try:
            while data:
                data = data[self._file.write(data) :]
        except OSError as error:
            raise SauqeError(
                f"{self.path}: {error.strerror}. The same command will continue from here."
            ) from None

    def read_estimates(self, segments: Iterable[Segment]) -> Iterator[Estimate]:
        """Yield the estimate of each segment. Only one such iterator may be active at a time.

        Raises:
            SauqeError: If `segments` are not the ones that were scored.
        """
        with self._open_reader() as lines:
            next(lines)
            for segment in segments:
                line = next(lines, b"")
                if not _is_valid_line(line, segment):
                    raise self._make_changed_input_error(segment.location)
                yield _decode_estimate(line[9:])
            if next(lines, None):
                raise self._make_changed_input_error("the input")

    def _make_changed_input_error(self, location: str) -> SauqeError:
        return SauqeError(
            f"{location} has changed during the run; delete {self.path} to start again"
        )
