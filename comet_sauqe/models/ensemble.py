"""A weighted mean of any number of models."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain, combinations, islice
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch

from comet_sauqe.data.labels import LabelScale
from comet_sauqe.errors import SauqeError
from comet_sauqe.models.base import LoadContext, Model
from comet_sauqe.models.queries import Prediction


def get_member_directory(directory: Path, index: int) -> Path:
    """Return where the ensemble in `directory` stores its member `index`."""
    return directory / "members" / str(index)


def merge_label_scales(members: Sequence[Model]) -> LabelScale:
    """Return the scale of the members' mean, or raise `SauqeError` if their scales conflict."""
    scales = [member.labels for member in members]
    for (i, first), (j, second) in combinations(enumerate(scales, 1), 2):
        if not first.is_compatible_with(second):
            raise SauqeError(
                f"member {i} predicts {first.describe()} but member {j} {second.describe()}, "
                "so they cannot be averaged"
            )
    ends = [end for scale in scales for end in (scale.best, scale.worst)]
    best, worst = sorted((min(ends), max(ends)), reverse=scales[0].higher_is_better)
    unit = next((scale.chinese_unit for scale in scales if scale.chinese_unit), None)
    return replace(scales[0], chinese_unit=unit, best=best, worst=worst)


def normalize_weights(weights: Sequence[float], members: int) -> list[float]:
    """Return `weights` scaled to a sum of 1, or raise `SauqeError` if they are invalid."""
    if len(weights) != members:
        raise SauqeError(f"{members} members but {len(weights)} weights")
    if min(weights) < 0 or not 0 < sum(weights) < math.inf:
        raise SauqeError("weights must be numbers from 0 up, and not all 0")
    return [float(weight / sum(weights)) for weight in weights]


class Ensemble(Model):
    """The mean of `members`, weighted by `weights`."""

    class_identifier = "sau_ensemble"

    def __init__(self, members: Sequence[Model], weights: Sequence[float]) -> None:
        super().__init__(merge_label_scales(members))
        self.members = list(members)
        self.record_training_sources((), *members)
        self._submodules = torch.nn.ModuleList(members)  # so that to() and eval() reach them
        self.weights = normalize_weights(weights, len(members))
        self.active_members = [m for m, w in zip(members, self.weights, strict=True) if w > 0]
        self._active_weights = [weight for weight in self.weights if weight > 0]
        self.extra_outputs = sorted({n for m in self.active_members for n in m.extra_outputs})
        self.thresholds = self._average_by_key([m.thresholds for m in self.active_members])

    def _average_by_key(self, by_member: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
        """Return the weighted mean of each key's values, over the active members that have it."""
        weighted, means = list(zip(by_member, self._active_weights, strict=True)), {}
        for key in dict.fromkeys(chain(*by_member)):
            values, weights = zip(
                *((own[key], w) for own, w in weighted if key in own), strict=True
            )
            means[key] = (np.dot(weights, values) / sum(weights)).tolist()
        return means

    def average_predictions(self, by_member: Sequence[Sequence[Prediction]]) -> list[Prediction]:
        """Return each query's weighted mean, given the predictions of each of `active_members`."""
        if not by_member[0]:
            return []
        values = [
            math.sumprod(self._active_weights, [p.value for p in row])
            for row in zip(*by_member, strict=True)
        ]
        averages = [Prediction(self.labels.clip(value), {}, {}) for value in values]
        # One array for each output and member is much faster than one for each query.
        extras = [
            {name: [p.extras[name] for p in rows] for name in rows[0].extras} for rows in by_member
        ]
        for name, column in self._average_by_key(extras).items():
            for average, value in zip(averages, column, strict=True):
                average.extras[name] = value
        p_bad = [
            {kind: [v for p in rows for v in p.p_bad[kind]] for kind in rows[0].p_bad}
            for rows in by_member
        ]
        for kind, column in self._average_by_key(p_bad).items():
            rows, flat = next(rows for rows in by_member if kind in rows[0].p_bad), iter(column)
            for average, row in zip(averages, rows, strict=True):
                average.p_bad[kind] = list(islice(flat, len(row.p_bad[kind])))
        return averages

    @classmethod
    def load(cls, context: LoadContext) -> Self:
        weights = context.hparams["weights"]
        directories = [get_member_directory(context.directory, i) for i in range(len(weights))]
        return cls(list(map(context.load_nested, directories)), weights)

    def get_tensors(self) -> dict[str, torch.Tensor]:
        return {}  # each member has a directory of its own

    def write_artifacts(self, directory: Path) -> dict[str, Any]:
        for index, member in enumerate(self.members):
            member.save(get_member_directory(directory, index))
        return {"weights": self.weights}
