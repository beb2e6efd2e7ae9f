"""A disk cache of the frozen layers' output for each row, for later epochs and runs."""

import hashlib
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from comet_sauqe.errors import SauqeError
from comet_sauqe.nn.encoder import Encoder
from comet_sauqe.nn.packing import Packing, copy_to_device, pack_ids

_LOCK_TIMEOUT_SECONDS = 600  # seconds to wait for another process that is writing


def compute_frozen_digest(encoder: Encoder, int8: bool) -> bytes:
    """Return a hash of the frozen weights, and of whether they are multiplied in int8."""
    digest = hashlib.sha256(bytes([int8]))
    lowest = encoder.input_norm, *list(encoder.layers)[: encoder.frozen_layer_count]
    for weight in encoder.tokens, encoder.positions, *(w for m in lowest for w in m.parameters()):
        digest.update(weight.detach().cpu().contiguous().numpy().data)
    return digest.digest()


class CachedEncoder(nn.Module):
    """An encoder that runs its frozen layers once for a row. Several processes may share a file.

    The key is a row's ids, `digest` and the precision, so no entry is ever stale. New states are
    rounded to fp16 like the stored ones, so a cache hit changes no result.
    """

    def __init__(self, encoder: Encoder, digest: bytes, file: Path) -> None:
        super().__init__()
        self.encoder, self.digest, self.file = encoder, digest, file
        file.parent.mkdir(parents=True, exist_ok=True)
        with self._open_database() as database:
            database.execute("PRAGMA page_size = 65536")
            database.execute("CREATE TABLE IF NOT EXISTS states (key BLOB PRIMARY KEY, fp16 BLOB)")

    def forward(self, ids: Tensor, packing: Packing) -> Tensor:
        states = self._load_states([row.numpy() for row in packing.split(ids.cpu())])
        x = torch.frombuffer(bytearray().join(states), dtype=torch.float16).view(len(ids), -1)
        return self.encoder.run_trainable_layers(copy_to_device(x, ids.device).float(), packing)

    def _load_states(self, rows: Sequence[np.ndarray]) -> list[bytes]:
        device = self.encoder.tokens.device.type
        precision = torch.is_autocast_enabled(device) and torch.get_autocast_dtype(device)
        shared = self.digest + str(precision).encode()
        keys = [hashlib.sha256(shared + row.tobytes()).digest() for row in rows]
        with self._open_database() as database:
            query = "SELECT key, fp16 FROM states WHERE key = ?"
            states = dict(found for key in keys for found in database.execute(query, [key]))
        if absent := {key: row for key, row in zip(keys, rows, strict=True) if key not in states}:
            new = dict(zip(absent, self._compute_states(list(absent.values())), strict=True))
            with self._open_database() as database:
                database.executemany("INSERT OR IGNORE INTO states VALUES (?, ?)", new.items())
            states |= new
        return [states[key] for key in keys]

    def _compute_states(self, rows: Sequence[np.ndarray]) -> list[bytes]:
        ids, packing = pack_ids([row.tolist() for row in rows], self.encoder.tokens.device)
        states = self.encoder.run_frozen_layers(ids, packing).half().cpu()
        return [state.numpy().tobytes() for state in packing.split(states)]

    @contextmanager
    def _open_database(self) -> Iterator[sqlite3.Connection]:
        try:
            with (
                closing(sqlite3.connect(self.file, timeout=_LOCK_TIMEOUT_SECONDS)) as database,
                database,
            ):
                yield database
        except sqlite3.Error as error:
            raise SauqeError(f"{self.file} cannot store the frozen states: {error}") from None
