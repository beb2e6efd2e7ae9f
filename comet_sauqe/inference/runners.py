"""Runners: what differs between the model classes in `InferenceEngine`'s path."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from itertools import islice
from math import isfinite
from statistics import fmean
from typing import Any

from comet_sauqe.errors import SauqeError
from comet_sauqe.inference.precision import select_precision
from comet_sauqe.inference.windows import submit_windows
from comet_sauqe.models.base import Model
from comet_sauqe.models.batching import TokenPair
from comet_sauqe.models.ensemble import Ensemble
from comet_sauqe.models.extra_outputs import (
    REPORTED_OUTPUTS,
    decode_extra_output,
    merge_window_values,
)
from comet_sauqe.models.neural import NetworkOutput, NeuralModel
from comet_sauqe.models.queries import Prediction, Query
from comet_sauqe.models.quest import QuestModel
from comet_sauqe.text.tags import GAPS, project_tag_values

PendingPredictions = Callable[[], list[Prediction]]  # a call waits for the device


class Runner(ABC):
    """A model that is prepared for one device and precision. Queries have text on both sides."""

    model: Model
    precision: str  # the one in use, never "auto"

    def encode(self, queries: Sequence[Query]) -> Any:
        """Return the tokenized `queries`. This may run on a thread beside `submit`."""
        return None

    @abstractmethod
    def submit(self, queries: Sequence[Query], encoded: Any) -> PendingPredictions:
        """Start the uncalibrated predictions of `queries`, given what `encode` returned."""

    def collect(self, pending: PendingPredictions) -> list[Prediction]:
        """Wait for what `submit` started, and rescale it by any calibration of the model."""
        predictions = pending()
        if calibration := self.model.calibration:
            return [p._replace(value=calibration.rescale(p.value)) for p in predictions]
        return predictions


def build_runner(model: Model, precision: str) -> Runner:
    """Prepare `model`'s current weights on their current device.

    Raises:
        SauqeError: If `precision` is unavailable, or `model` does not score sentences.
    """
    model.eval()
    if isinstance(model, NeuralModel):
        return NeuralRunner(model, precision)
    if isinstance(model, Ensemble):
        return EnsembleRunner(model, precision)
    assert isinstance(model, QuestModel)
    from comet_sauqe.inference.quest import QuestRunner  # it runs a lower model by an engine

    return QuestRunner(model, precision)


class NeuralRunner(Runner):
    """Runs one network over windows of subwords, and projects its tags onto words."""

    model: NeuralModel

    def __init__(self, model: NeuralModel, precision: str) -> None:
        self.model = model
        self.precision, self._forward = select_precision(model, precision)

    def encode(self, queries: Sequence[Query]) -> list[TokenPair]:
        pairs = [(query.src, query.mt) for query in queries]
        return self.model.tokenize(pairs, spans=self._needs_tags(queries))

    def submit(self, queries: Sequence[Query], encoded: Any) -> PendingPredictions:
        split = _split_values_and_tags if self._needs_tags(queries) else _split_values
        collect = submit_windows(self._forward, split, encoded, self.model)
        return lambda: list(map(self._merge_windows, queries, encoded, collect()))

    def _needs_tags(self, queries: Sequence[Query]) -> bool:
        return bool(self.model.thresholds) and any(query.words for query in queries)

    def _merge_windows(
        self, query: Query, pair: TokenPair, windows: Sequence[Prediction]
    ) -> Prediction:
        value, p_bad, extras = windows[0] if len(windows) == 1 else _join_windows(windows)
        for kind, values in p_bad.items():
            spans = pair.get_spans(kind), query.get_spans(kind)
            p_bad[kind] = project_tag_values(kind, values, *spans)
        return Prediction(self.model.labels.clip(value), p_bad, extras)


def _join_windows(windows: Sequence[Prediction]) -> Prediction:
    p_bad = {kind: _concatenate_tags(kind, windows) for kind in windows[0].p_bad}
    extras = {
        name: merge_window_values(name, [window.extras[name] for window in windows])
        for name in windows[0].extras
    }
    return Prediction(fmean([window.value for window in windows]), p_bad, extras)


def _concatenate_tags(kind: str, windows: Sequence[Prediction]) -> list[float]:
    """Adjacent windows both have the gap between them, and the later window's value is used."""
    *earlier, last = (window.p_bad[kind] for window in windows)
    return [p for values in earlier for p in (values[:-1] if kind == GAPS else values)] + last


def _split_values(_: list[TokenPair], output: NetworkOutput) -> list[Prediction]:
    values = output.values.tolist()
    if not all(map(isfinite, values)):
        raise SauqeError("the model's output is not a number; its training has diverged")
    predictions = [Prediction(value, {}, {}) for value in values]
    for name in output.extras.keys() & REPORTED_OUTPUTS:
        column = decode_extra_output(name, output.extras[name]).tolist()
        for prediction, value in zip(predictions, column, strict=True):
            prediction.extras[name] = value
    return predictions


def _split_values_and_tags(batch: list[TokenPair], output: NetworkOutput) -> list[Prediction]:
    """Return predictions whose `p_bad` is indexed by subword."""
    predictions = _split_values(batch, output)
    for kind, logits in output.logits.items():
        p_bad = iter(logits.sigmoid().tolist())
        for prediction, pair in zip(predictions, batch, strict=True):
            prediction.p_bad[kind] = list(islice(p_bad, pair.count_tags(kind)))
    return predictions


class EnsembleRunner(Runner):
    """Runs each member that has a positive weight, and averages their predictions."""

    model: Ensemble

    def __init__(self, model: Ensemble, precision: str) -> None:
        self.model = model
        self._runners = [build_runner(member, precision) for member in model.active_members]
        self.precision = "+".join(dict.fromkeys(runner.precision for runner in self._runners))

    def encode(self, queries: Sequence[Query]) -> list[Any]:
        return [runner.encode(queries) for runner in self._runners]

    def submit(self, queries: Sequence[Query], encoded: Any) -> PendingPredictions:
        pending = [r.submit(queries, e) for r, e in zip(self._runners, encoded, strict=True)]
        return lambda: self.model.average_predictions(
            list(map(Runner.collect, self._runners, pending))
        )
