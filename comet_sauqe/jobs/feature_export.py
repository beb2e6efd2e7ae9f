"""A predictor's features, as a Parquet file."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
import torch
from pyarrow.parquet import ParquetWriter

from comet_sauqe import __version__
from comet_sauqe.inference.threads import map_with_prefetch
from comet_sauqe.inference.windows import compute_predictor_features
from comet_sauqe.io.atomic import replace_atomically
from comet_sauqe.models.predictor import TextPredictor
from comet_sauqe.nn.features import MISMATCH_FEATURES
from comet_sauqe.progress import track_block_starts
from comet_sauqe.text.segmentation import normalize_text

_ROWS_PER_GROUP = 512


def export_features(predictor: TextPredictor, pairs: Sequence[tuple[str, str]], path: Path) -> None:
    """Each record has a token and two vectors for <s>, every subword of the MT, and </s>."""
    schema = pa.schema(
        {
            "tokens": pa.list_(pa.string()),
            "latent": pa.list_(pa.list_(pa.float32(), 6 * predictor.width)),
            "mismatch": pa.list_(pa.list_(pa.float32(), len(MISMATCH_FEATURES))),
        },
        metadata={"mismatch": ",".join(MISMATCH_FEATURES), "comet-sauqe": __version__},
    )

    def build_table(start: int) -> pa.Table:
        group = pairs[start : start + _ROWS_PER_GROUP]
        encoded = predictor.tokenize([(normalize_text(s), normalize_text(t)) for s, t in group])
        tokens = [["<s>", *predictor.vocabulary.id_to_piece(p.target), "</s>"] for p in encoded]
        blocks = zip(*compute_predictor_features(predictor, encoded), strict=True)
        return pa.table([pa.array(tokens), *map(_build_nested_array, blocks)], schema=schema)

    with (
        replace_atomically(path) as temporary,
        ParquetWriter(temporary, schema, use_dictionary=False, write_statistics=False) as writer,
    ):
        starts = track_block_starts(len(pairs), _ROWS_PER_GROUP)
        for table in map_with_prefetch(build_table, starts):
            writer.write_table(table)


def _build_nested_array(rows: Sequence[torch.Tensor]) -> pa.Array:
    """Matrices of one width and any height, as lists of fixed-size lists."""
    values = torch.cat(list(rows))
    vectors = pa.FixedSizeListArray.from_arrays(values.flatten().numpy(), values.shape[1])
    offsets = torch.tensor([0, *map(len, rows)]).cumsum(0)
    return pa.ListArray.from_arrays(offsets.numpy(), vectors)
