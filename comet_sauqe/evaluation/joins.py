"""Matching the rows of a file to the rows of the labels."""

import logging
import unicodedata
from collections.abc import Sequence

from comet_sauqe.data.predictions import Series
from comet_sauqe.errors import SauqeError
from comet_sauqe.io.lines import check_line_counts

logger = logging.getLogger(__name__)


def match_rows(gold: Series, name: object, row_count: int, ids: Sequence[str] | None) -> list[int]:
    """Return, for each row of `gold`, the index of the matching row in the file `name`.

    Rows are matched by id if both files have ids, and otherwise by position. Rows whose id is not
    in `gold` are omitted with a warning.

    Raises:
        SauqeError: If a label has no match, or ids are empty or repeated and not in one order.
    """
    if ids is None or gold.ids is None or ids == gold.ids:
        check_line_counts([(gold.name, len(gold)), (name, row_count)])
        return list(range(row_count))
    gold_indices, indices = _index_ids(gold.ids, gold.name), _index_ids(ids, name)
    if missing := [key for key in gold_indices if key not in indices]:
        raise SauqeError(
            f"{name} lacks {len(missing):,} of the ids in {gold.name}, such as {missing[0][:40]!r}"
        )
    if omitted_count := len(indices) - len(gold_indices):
        logger.warning("Omitted %d rows of %s that have no label.", omitted_count, name)
    return [indices[key] for key in gold_indices]


def _index_ids(ids: Sequence[str], name: object) -> dict[str, int]:
    indices: dict[str, int] = {}
    for index, text in enumerate(ids):
        key = unicodedata.normalize("NFC", text)
        if not key or indices.setdefault(key, index) != index:
            cause = f"repeats the id {key[:40]!r}" if key else "has no id"
            raise SauqeError(f"{name}: row {index + 1} {cause}, so rows cannot be joined by id")
    return indices
