"""Selecting a precision: the fastest one whose scores agree with fp32's.

A regressor's hparams may hold an `int8` record, which `measure_int8` made on real rows. It is
trusted. Any other model is checked on probe pairs at its first run, and the result is cached.
"""

import logging
from collections.abc import Callable, Collection, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor

from comet_sauqe.inference.devices import has_bf16, list_candidate_precisions
from comet_sauqe.inference.threads import inference_context, use_torch_threads
from comet_sauqe.inference.windows import submit_windows
from comet_sauqe.io.lines import read_lines
from comet_sauqe.models.batching import TokenPair
from comet_sauqe.models.neural import Forward, NeuralModel
from comet_sauqe.models.regressor import Regressor
from comet_sauqe.nn.quantization.conversion import (
    convert_frozen_to_int8,
    convert_to_16_bits,
    convert_to_int8,
    quantize_network,
)
from comet_sauqe.nn.regressor import RegressorNetwork
from comet_sauqe.storage.cache import load_or_compute_tensors

logger = logging.getLogger(__name__)

MIN_CORRELATION = 0.998
MAX_MEAN_DIFFERENCE = 0.006  # as a fraction of the labels' range

TextPairs = Sequence[tuple[str, str]]

_PROBE_FILES = [Path(__file__).with_name(name) for name in ("calibration.tsv", "probe.tsv")]
_HALF_DTYPES = {"bf16": torch.bfloat16, "fp16": torch.float16}
_RANKING_PAIR_COUNT = 48  # that rank the layers by their rounding error


class Agreement(NamedTuple):
    """How a reduced precision's predictions compare with fp32's."""

    correlation: float
    mean_difference: float

    @property
    def is_acceptable(self) -> bool:
        """Whether both figures are within their limits."""
        return self.correlation >= MIN_CORRELATION and self.mean_difference <= MAX_MEAN_DIFFERENCE


def select_precision(model: NeuralModel, requested: str) -> tuple[str, Forward]:
    """Return the precision to score in, given the `requested` one, and the function that does."""
    if isinstance(model, Regressor):
        with inference_context(model.device):
            precision, network = PrecisionSelector(model).select_network(requested)
        return precision, partial(model.predict_batch, network)
    return model.build_forward("int8" in list_candidate_precisions(requested, model.device))


def measure_int8(model: Regressor, pairs: TextPairs) -> dict[str, Any]:
    """Return an `int8` record for `model`'s hparams, measured on normalized `pairs` on this CPU."""
    with inference_context(model.device):
        fp32_layers, agreement = PrecisionSelector(model, pairs).search_fp32_layers()
    figures = {name: round(value, 5) for name, value in agreement._asdict().items()}
    return {"rows": len(pairs), **figures, "fp32_layers": fp32_layers}


def build_int8_training_network(model: Regressor) -> RegressorNetwork:
    """Return a copy that shares the trainable weights, and has the frozen ones in int8."""
    with inference_context(model.device):
        weights = PrecisionSelector(model).quantize_weights(merge_trainable=False)
    return convert_frozen_to_int8(model.network, weights, has_bf16(model.device))


def read_probe_pairs() -> tuple[TextPairs, TextPairs]:
    """Return model-written pairs to calibrate int8 on, and pairs of other sources to check on."""
    calibration, check = (
        [(src, mt) for src, mt in (line.split("\t") for line in read_lines(path))]
        for path in _PROBE_FILES
    )
    return calibration, check


class PrecisionSelector:
    """Builds reduced-precision copies of `model`'s network, and compares them on `check_pairs`."""

    def __init__(self, model: Regressor, check_pairs: TextPairs | None = None) -> None:
        self.model, self._check_pairs = model, check_pairs

    def select_network(self, requested: str) -> tuple[str, RegressorNetwork]:
        """Return the first candidate precision that agrees with fp32, and the network in it."""
        *faster, last = list_candidate_precisions(requested, self.model.device)
        for precision in faster:
            fp32_layers, agreement = self._check_precision(precision)
            if agreement.is_acceptable:
                return precision, self._convert_network(precision, fp32_layers)
            logger.warning(
                "Scoring is slower, because this model fails the check of %s: its correlation with "
                "fp32 is %.4f (at least %g is needed), and its mean difference %.4f (at most %g).",
                *(precision, agreement.correlation, MIN_CORRELATION),
                *(agreement.mean_difference, MAX_MEAN_DIFFERENCE),
            )
        return last, self._convert_network(
            last, (self.model.int8_record or {}).get("fp32_layers", ())
        )

    def _check_precision(self, precision: str) -> tuple[list[int], Agreement]:
        if precision == "int8" and (record := self.model.int8_record):
            return record["fp32_layers"], Agreement(
                record["correlation"], record["mean_difference"]
            )

        def compute_check() -> dict[str, Tensor]:
            if precision == "int8":
                layers, agreement = self.search_fp32_layers()
            else:
                layers, agreement = [], self._measure_agreement(self._convert_network(precision))
            return {
                "layers": torch.tensor(layers, dtype=torch.int64),
                "agreement": torch.tensor(agreement),
            }

        check = self._load_or_compute(f"{precision} check", compute_check)
        return check["layers"].tolist(), Agreement(*check["agreement"].tolist())

    def search_fp32_layers(self) -> tuple[list[int], Agreement]:
        """Return the layers to keep in fp32, at most half, for int8 to pass, and its agreement."""
        agreement = self._measure_agreement(self._convert_network("int8"))
        if agreement.is_acceptable:
            return [], agreement
        layers = range(self.model.config.encoder.layers)
        pairs, expected = (
            self._reference[0][:_RANKING_PAIR_COUNT],
            self._reference[1][:_RANKING_PAIR_COUNT],
        )

        def compute_layer_error(layer: int) -> float:
            network = self._convert_network("int8", set(layers) - {layer})
            return float((self._predict_values(pairs, network) - expected).std())

        ranked = sorted(layers, key=compute_layer_error, reverse=True)
        fp32_layers: list[int] = []
        while not agreement.is_acceptable and len(fp32_layers) < len(layers) // 2:
            fp32_layers = sorted(ranked[: min(2 * len(fp32_layers) or 1, len(layers) // 2)])
            agreement = self._measure_agreement(self._convert_network("int8", fp32_layers))
        return fp32_layers, agreement

    @cached_property
    def _reference(self) -> tuple[list[TokenPair], Tensor]:
        """The tokenized check pairs, and their predictions in fp32."""
        pairs = self._tokenize_pairs(self._check_pairs or read_probe_pairs()[1])
        return pairs, self._predict_values(pairs, self.model.network)

    def _measure_agreement(self, network: RegressorNetwork) -> Agreement:
        (pairs, expected), labels = self._reference, self.model.labels
        values = torch.stack([expected, self._predict_values(pairs, network)])
        difference = values.diff(dim=0).abs().mean() / abs(labels.worst - labels.best)
        return Agreement(float(values.corrcoef()[0, 1]), float(difference))

    def _tokenize_pairs(self, pairs: TextPairs) -> list[TokenPair]:
        tokenized = self.model.tokenize(pairs, spans=False)
        return [pair.truncate_to(self.model.window_size) for pair in tokenized]

    def _predict_values(self, pairs: Sequence[TokenPair], network: RegressorNetwork) -> Tensor:
        model, forward = self.model, partial(self.model.predict_batch, network)
        collect_values = submit_windows(forward, lambda _, out: out.values.tolist(), pairs, model)
        return torch.tensor(collect_values(), dtype=torch.float64).flatten()

    def _convert_network(
        self, precision: str, fp32_layers: Collection[int] = ()
    ) -> RegressorNetwork:
        network = self.model.network
        if precision == "fp32":
            return network
        if precision in _HALF_DTYPES:
            return convert_to_16_bits(network, _HALF_DTYPES[precision])
        return convert_to_int8(
            network, self._int8_weights, has_bf16(self.model.device), fp32_layers
        )

    @cached_property
    def _int8_weights(self) -> dict[str, Tensor]:
        return self._load_or_compute("int8 weights", self.quantize_weights)

    def quantize_weights(self, merge_trainable: bool = True) -> dict[str, Tensor]:
        """Return `quantize_network`'s tensors, calibrated on the probe pairs."""
        batch = self._tokenize_pairs(read_probe_pairs()[0])
        # The order of a sum can change a weight's rounding, so it must not depend on the cores.
        with use_torch_threads(1):
            run = partial(self.model.run_network, batch=batch)
            return quantize_network(self.model.network, run, merge_trainable)

    def _load_or_compute(
        self, name: str, compute: Callable[[], dict[str, Tensor]]
    ) -> dict[str, Tensor]:
        if not self.model.is_persisted:
            return compute()
        hardware = f"{self.model.device.type} {has_bf16(self.model.device)}"
        if name.startswith("int8"):  # machines with and without VNNI may share a home directory
            from comet_sauqe.nn.quantization.matmul import has_16_bit_accumulation, select_matmul

            hardware += f" {has_16_bit_accumulation(select_matmul())}"
        return load_or_compute_tensors(f"{name}|{self.model.checkpoint_id}|{hardware}", compute)
