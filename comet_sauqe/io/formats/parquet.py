"""Parquet. A record's native form is its batch and its index in that batch."""

from collections.abc import Iterator, Sequence
from itertools import chain, count, groupby, islice
from typing import IO

import pyarrow as pa
from pyarrow.parquet import ParquetFile, ParquetWriter

from comet_sauqe.errors import SauqeError
from comet_sauqe.io.formats.columns import Columns, make_missing_header_error
from comet_sauqe.io.formats.document import Document, Record, ScoredRecords
from comet_sauqe.io.formats.table_parsing.headers import MAX_HEADER_SEARCH_ROWS, find_header
from comet_sauqe.io.results import (
    NUMERIC_RESULT_COLUMNS,
    RESULT_COLUMNS,
    ResultColumns,
    flatten_estimate,
)

_ROWS_PER_BATCH = 8192
_RESULT_TYPES = {
    name: pa.float64() if name in NUMERIC_RESULT_COLUMNS else pa.string() for name in RESULT_COLUMNS
}


class Parquet(Document):
    """A Parquet table. The native form of its first record is the schema."""

    format = "parquet"

    def read(self) -> Iterator[Record]:
        self.input.spool_pipe()  # the metadata is at the end of the file
        try:
            with self.input.open() as stream:
                yield from self._read_batches(ParquetFile(stream, buffer_size=1 << 20))
        except (pa.ArrowException, UnicodeDecodeError) as error:
            raise SauqeError(f"{self.input}: cannot be read as Parquet ({error})") from None

    def _read_batches(self, file: ParquetFile) -> Iterator[Record]:
        name, schema, row_numbers = str(self.input), file.schema_arrow, count(1)
        header = ["" if pa.types.is_nested(field.type) else field.name for field in schema]
        if find_header([[header]], self.options) is None:
            raise make_missing_header_error(name, schema.names, self.options)
        batches = file.iter_batches(_ROWS_PER_BATCH, use_threads=False)
        head = list(islice(batches, 1))
        first_rows = head[0][:MAX_HEADER_SEARCH_ROWS].columns if head else []
        sample = list(zip(*map(_list_strings, first_rows), strict=True))
        columns = Columns.from_header(header, sample, self.options, name)
        self.log_once(columns.describe_choice(name))
        yield Record(None, schema)
        indices = list(columns.indices.values())
        for batch in chain(head, batches):
            values = (batch[i].cast(pa.large_string()).fill_null("").to_pylist() for i in indices)
            for row_index, row in enumerate(zip(*values, strict=True)):
                cells = dict(zip(indices, row, strict=True))
                location = f"{name}, row {next(row_numbers)}"
                yield Record(columns.build_segment(cells, location), (batch, row_index))

    def write(
        self, streams: Sequence[IO[bytes]], rows: ScoredRecords, additions: ResultColumns
    ) -> None:
        rows, names = iter(rows), additions.names
        schema = next(rows)[0].native
        retained = [i for i, n in enumerate(schema.names) if not (names and n in RESULT_COLUMNS)]
        fields = [*map(schema.field, retained), *(pa.field(n, _RESULT_TYPES[n]) for n in names)]
        signature = {b"comet-sauqe": additions.signature} if names else {}
        new_schema = pa.schema(fields, (schema.metadata or {}) | signature)
        with ParquetWriter(streams[0], new_schema) as writer:
            for _, group in groupby(rows, lambda row: id(row[0].native[0])):
                records, estimates = zip(*group, strict=True)
                batch = records[0].native[0].select(retained)
                if len(records) < len(batch):
                    batch = batch.take([record.native[1] for record in records])
                cells = list(map(flatten_estimate, estimates, (r.segment for r in records)))
                added = [pa.array([row.get(n) for row in cells], _RESULT_TYPES[n]) for n in names]
                writer.write_batch(pa.record_batch([*batch.columns, *added], schema=new_schema))


def _list_strings(column: pa.Array) -> list[str]:
    """Return the values of a text column, with "" for a null or a value of another type."""
    if pa.types.is_temporal(column.type) or pa.types.is_nested(column.type):
        return [""] * len(column)
    return [value if isinstance(value, str) else "" for value in column.to_pylist()]
