"""What sentence-level labels measure, and in which direction."""

from collections.abc import Sequence

import numpy as np

from comet_sauqe.data.predictions import HTER, MQM, NUMBER, P_CRITICAL, SCORE, Series
from comet_sauqe.errors import SauqeError

_MAX_MQM_PENALTY = 25
_SCALE_ADVICE = "for another scale, give --quantity score or --quantity mqm"


def infer_quantity(gold: Series, gold_column: str | None, predicted_column: str | None) -> str:
    """Return the quantity that the file of labels, or else the selected columns, imply."""
    (column,) = gold.columns
    predicted = (predicted_column or "").lower().removeprefix("sauqe_")
    if column in (NUMBER, SCORE) and predicted in (MQM, P_CRITICAL):
        return predicted
    if column == NUMBER:
        return SCORE if gold_column and HTER not in gold_column.lower() else HTER
    return column


def orient_labels(
    gold: Series, quantity: str, higher_is_better: bool | None
) -> tuple[list[float], bool]:
    """Return the labels in the direction of `quantity`, and whether higher is better in the file.

    Args:
        gold: Labels with one column.
        quantity: What they are compared with.
        higher_is_better: The direction of scores or MQM ratings, or None to infer it.

    Raises:
        SauqeError: If the labels cannot be values of `quantity`, or their direction is ambiguous.
    """
    ((column, values),) = gold.columns.items()
    if column not in (quantity, NUMBER, SCORE) and (column, quantity) != (HTER, SCORE):
        raise SauqeError(f"{gold.name} has {column} labels, and no {quantity}")
    if quantity == P_CRITICAL:
        _check_rows(gold, [v in (0, 1) for v in values], "is not ERR, NOT, 1 or 0")
        return values, False
    if HTER in (column, quantity):
        is_valid = [0 <= value <= 1 for value in values]
        _check_rows(gold, is_valid, f"is outside HTER's range of 0 to 1; {_SCALE_ADVICE}")
        return gold.convert_to_quantity(quantity)[0], column == SCORE
    if higher_is_better is None:
        higher_is_better = quantity == SCORE or _infer_mqm_direction(gold)
    sign = 1 if higher_is_better == (quantity == SCORE) else -1
    return [sign * value for value in values], higher_is_better


def _infer_mqm_direction(gold: Series) -> bool:
    """Penalties start at 0. Negated penalties, z-scores and scores out of 100 rise with quality."""
    ((column, values),) = gold.columns.items()
    if min(values) < 0 or np.median(values) > _MAX_MQM_PENALTY:
        return True
    if column == SCORE or (column == NUMBER and max(values) <= 1):
        raise SauqeError(
            f"the labels in {gold.name} could be MQM penalties or scores; "
            "say which end is better with --gold-direction lower or --gold-direction higher"
        )
    return False


def check_predicted_hter(predictions: Series) -> None:
    """Raise `SauqeError` if most values are outside 0 to 1. A regressor may overshoot in a few."""
    ((column, values),) = predictions.columns.items()
    is_valid = [0 <= value <= 1 for value in values]
    if column in (NUMBER, SCORE) and 2 * sum(is_valid) < len(is_valid):
        cause = f"is outside HTER's range of 0 to 1, as most predictions are; {_SCALE_ADVICE}"
        _check_rows(predictions, is_valid, cause)


def _check_rows(series: Series, is_valid: Sequence[bool], cause: str) -> None:
    if not all(is_valid):
        index, (values,) = is_valid.index(False), series.columns.values()
        location = series.locations[index] if series.locations else f"row {index + 1}"
        raise SauqeError(f"{location}: {values[index]:g} {cause}")
