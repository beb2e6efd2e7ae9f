"""Fit the trained models' last settings on validation data, and store them as the built-in ones.

Usage: python -m scripts.built_in.pack DATA RUNS OUTPUT
"""

import json
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from comet_sauqe.data.examples import Example
from comet_sauqe.evaluation.metrics import Floats, compute_pearson
from comet_sauqe.inference.devices import CPU, select_devices
from comet_sauqe.inference.engine import InferenceEngine
from comet_sauqe.inference.precision import measure_int8
from comet_sauqe.io.atomic import replace_atomically, write_lines
from comet_sauqe.models.calibration import Calibration
from comet_sauqe.models.ensemble import Ensemble
from comet_sauqe.models.registry import find_component, load_model
from comet_sauqe.models.regressor import Regressor
from comet_sauqe.text.segmentation import normalize_text
from comet_sauqe.training.calibration import fit_calibration
from comet_sauqe.training.ensembling import DevPredictions, fit_weights
from scripts.built_in.head_outputs import compute_head_outputs, read_validation_sets

EDIT_RATE_SHARES = np.arange(8) / 10
INT8_ROWS = 144  # of each MLQE-PE dev set
COVERAGE = 0.9

Predictions = dict[str, Floats]  # by validation set


def get_labels(examples: Sequence[Example]) -> Floats:
    """Return the HTER labels of `examples`."""
    return np.array([example.label for example in examples])


def fit_intervals(predicted: Predictions, dev: Mapping[str, list[Example]]) -> Calibration:
    """Return the narrowest provisional interval that has COVERAGE on every one of the `dev` sets.

    The scale is left as it was trained, since MLQE-PE's is not the only one that it serves.
    """
    examples = [example for name in dev for example in dev[name]]
    pooled = np.concatenate([predicted[name] for name in dev])
    groups = [example.src for example in examples]
    calibration = fit_calibration(pooled, get_labels(examples), groups, COVERAGE, rescale=False)

    def compute_min_coverage(candidate: Calibration) -> float:
        coverages = []
        for name in dev:
            low, high = np.array(list(map(candidate.compute_interval, predicted[name]))).T
            coverages.append(
                np.mean((low <= get_labels(dev[name])) & (get_labels(dev[name]) <= high))
            )
        return float(min(coverages))

    while compute_min_coverage(calibration) < COVERAGE:
        calibration = replace(calibration, low=1.02 * calibration.low, high=1.02 * calibration.high)
    return replace(calibration, provisional=True)


def finish_regressor(
    run: Path, sets: dict[str, list[Example]], dev: Mapping[str, list[Example]]
) -> tuple[Regressor, Predictions]:
    """Return the run's model with its last settings fitted, and its predictions on `dev`."""
    model = find_component(load_model(run / "model"), Regressor, run)
    if not (run / "outputs.npz").exists():
        outputs = compute_head_outputs(model.to(select_devices(1)[0]), sets)
        np.savez(run / "outputs.npz", allow_pickle=False, **outputs)
    outputs = np.load(run / "outputs.npz")

    def predict_dev(share: float) -> Predictions:
        return {name: (outputs[name][:, :2] @ [1 - share, share]).clip(0, 1) for name in dev}

    def compute_mean_pearson(share: float) -> float:
        predicted = predict_dev(share)
        return float(np.mean([compute_pearson(predicted[n], get_labels(dev[n])) for n in dev]))

    share = float(max(EDIT_RATE_SHARES, key=compute_mean_pearson))
    model.config = replace(model.config, edit_rate_share=share)
    model.calibration = fit_intervals(predict_dev(share), dev)
    if not (run / "int8.json").exists():
        examples = [example for name in dev for example in dev[name][:INT8_ROWS]]
        pairs = [(normalize_text(e.src), normalize_text(e.mt)) for e in examples]
        write_lines(run / "int8.json", [json.dumps(measure_int8(model.to(CPU), pairs))])
    model.int8_record = json.loads((run / "int8.json").read_bytes())
    print(run.name, f"edit_rate_share {share}, dev Pearson {compute_mean_pearson(share):.4f}")
    return model, predict_dev(share)


def build_ensemble(
    regressor: Regressor,
    predicted: Predictions,
    qe_brain_directory: Path,
    dev: Mapping[str, list[Example]],
) -> Ensemble:
    """Return the ensemble of `regressor` and QE Brain, with its weights and interval fitted."""
    qe_brain = load_model(qe_brain_directory)
    by_member = {}
    for name, examples in dev.items():
        estimates = InferenceEngine(qe_brain).estimate_pairs((e.src, e.mt) for e in examples)
        by_member[name] = np.array([predicted[name], [estimate.value for estimate in estimates]])
    weights = fit_weights([DevPredictions(by_member[n], get_labels(dev[n])) for n in dev])
    ensemble = Ensemble([regressor, qe_brain.half()], weights)
    ensemble.calibration = fit_intervals({name: weights @ by_member[name] for name in dev}, dev)
    ensemble.trained_on = ensemble.trained_on[:0]  # loading collects it from the members
    return ensemble


def main(data: Path, runs: Path, output: Path) -> None:
    sets = read_validation_sets(data)
    dev = {name: examples for name, examples in sets.items() if name.startswith("mlqe")}
    with replace_atomically(output) as directory:
        for name in "sau-large", "sau-fast":
            finish_regressor(runs / name, sets, dev)[0].save(directory / name)
        regressor, predicted = finish_regressor(runs / "sau-base", sets, dev)
        ensemble = build_ensemble(regressor, predicted, runs / "qe-brain/model", dev)
        ensemble.save(directory / "sau-ensemble")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
