"""The scales of the sentence heads other than the main one."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np
from torch import Tensor

from comet_sauqe.data.examples import EXTRA_LABEL_MAXIMA, MQM, P_CRITICAL

REPORTED_OUTPUTS = (MQM, P_CRITICAL)  # the direct assessment head only supports training


def encode_extra_label(name: str, labels: np.ndarray) -> np.ndarray:
    """Map `labels` to the range from 0 to 1 that the head `name` learns.

    The MQM head learns the square root, which keeps a few large penalties from dominating.
    """
    fractions = labels / EXTRA_LABEL_MAXIMA[name]
    return np.sqrt(fractions) if name == MQM else fractions


def decode_extra_output(name: str, outputs: Tensor) -> Tensor:
    """Map the `outputs` of the head `name` to the scale of its labels."""
    fractions = outputs.sigmoid() if name == P_CRITICAL else outputs.clamp(0, 1)
    return (fractions.square() if name == MQM else fractions) * EXTRA_LABEL_MAXIMA[name]


def merge_window_values(name: str, values: Sequence[float]) -> float:
    """Return the value of a long segment, given the `values` of its windows."""
    if name == MQM:
        return min(sum(values), EXTRA_LABEL_MAXIMA[MQM])
    return max(values) if name == P_CRITICAL else fmean(values)
