"""Reduced precision: its check against fp32, and its cache."""

import os
import shutil
from unittest.mock import patch

import pytest
import torch

from comet_sauqe.errors import SauqeError
from comet_sauqe.inference import precision
from comet_sauqe.inference.devices import CPU, HAS_INT8_KERNELS, list_candidate_precisions
from comet_sauqe.inference.engine import InferenceEngine
from comet_sauqe.inference.threads import use_torch_threads
from comet_sauqe.models.registry import load_component, load_model
from comet_sauqe.models.regressor import Regressor
from comet_sauqe.storage import cache
from comet_sauqe.storage.model_directory import read_tensors
from comet_sauqe.storage.names import CHECKPOINT_FILE
from tests import toy
from tests.commands import call_command

needs_int8 = pytest.mark.skipif(not HAS_INT8_KERNELS, reason="int8 needs AVX2 or 64-bit Arm")
PAIRS = [(source, mt) for source, mt, *_ in toy.generate_rows(100, "precision")]


@pytest.fixture
def directory(models, tmp_path, monkeypatch):
    """A regressor with an empty cache, probed in its own language."""
    monkeypatch.setenv("SAUQE_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(precision, "read_probe_pairs", lambda: (PAIRS[:20], PAIRS[20:40]))
    return shutil.copytree(models["regressor"], tmp_path / "model")


def predict_values(model, chosen="auto"):
    model = load_model(model) if isinstance(model, os.PathLike) else model
    return [estimate.value for estimate in InferenceEngine(model, chosen).estimate_pairs(PAIRS)]


@pytest.mark.parametrize("chosen", [pytest.param("int8", marks=needs_int8), "bf16", "fp16"])
def test_each_precision_is_near_fp32_and_leaves_it_as_it_was(directory, chosen):
    model = load_model(directory)
    reduced, exact = predict_values(model, chosen), predict_values(model, "fp32")
    assert reduced != exact == predict_values(directory, "fp32")
    assert reduced == pytest.approx(exact, abs=0.02)
    assert f"precision:{chosen}|" in InferenceEngine(model, chosen).format_signature("")


def save_fragile_model(directory, output_directory, layer_indices):
    """Save the same function, with these layers as the small difference of two large terms."""
    model = load_component(directory, Regressor)
    torch.manual_seed(0)
    with torch.no_grad():
        for layer in (model.network.encoder.layers[index] for index in layer_indices):
            layer.expand.weight[1], layer.expand.bias[1] = (
                layer.expand.weight[0],
                layer.expand.bias[0],
            )
            layer.contract.weight[:, 0] += (large := 1000 * torch.randn(32))
            layer.contract.weight[:, 1] -= large
    model.save(output_directory)
    return load_model(output_directory)


@needs_int8
def test_only_a_sensitive_layer_stays_in_fp32(directory, tmp_path):
    assert precision.measure_int8(load_model(directory), PAIRS)["fp32_layers"] == []
    model = save_fragile_model(directory, tmp_path / "fragile", [1])
    expected = predict_values(model, "fp32")
    assert predict_values(model, "int8") != pytest.approx(expected, abs=0.02)
    assert InferenceEngine(model).precision == "int8"
    assert predict_values(model) == pytest.approx(expected, abs=0.02)
    assert precision.measure_int8(model, PAIRS)["fp32_layers"] == [1]


@needs_int8
def test_a_fallback_is_reported_on_every_run(directory, tmp_path, write):
    model = save_fragile_model(directory, tmp_path / "fragile", [0, 1])
    assert predict_values(model) == pytest.approx(predict_values(model, "fp32"), abs=0.02)
    files = "-s", write("s", ["日"]), "-t", write("t", ["sun"])
    log = call_command("sauqe", "score", *files, "--model", tmp_path / "fragile").stderr
    assert "fails the check of int8" in log and "precision:int8" not in log


@needs_int8
def test_a_recorded_agreement_replaces_the_probe(directory, tmp_path):
    model = load_component(directory, Regressor)
    model.int8_record = precision.measure_int8(model, PAIRS) | {"correlation": 0.9}
    model.save(tmp_path / "recorded")
    assert InferenceEngine(load_model(tmp_path / "recorded")).precision != "int8"


@needs_int8
def test_preparation_is_done_once_and_does_not_depend_on_the_cores(directory):
    with use_torch_threads(1):
        first = predict_values(directory)
    with patch.object(precision, "read_probe_pairs", side_effect=AssertionError):
        assert predict_values(directory) == pytest.approx(first, abs=1e-6)
    shutil.rmtree(cache.get_cache_directory())
    with use_torch_threads(3):
        assert predict_values(directory) == pytest.approx(first, abs=1e-6)


def test_a_replaced_checkpoint_is_not_answered_from_the_cache(directory):
    before = predict_values(directory)
    tensors = {name: tensor.clone() for name, tensor in read_tensors(directory).items()}
    tensors["network.encoder.layers.1.contract.weight"] *= -3
    torch.save({"state_dict": tensors}, directory / CHECKPOINT_FILE)
    assert predict_values(directory) == pytest.approx(predict_values(directory, "fp32"), abs=0.02)
    assert predict_values(directory) != pytest.approx(before, abs=0.02)


def test_a_model_in_training_is_scored_with_its_latest_weights(directory):
    model = load_component(directory, Regressor)
    before = predict_values(model)
    with torch.no_grad():
        model.network.encoder.layers[1].contract.weight *= -3
    assert predict_values(model) != pytest.approx(before, abs=0.02)
    assert not cache.get_cache_directory().exists()


@needs_int8
def test_a_damaged_or_unwritable_cache_changes_no_score(directory):
    expected = predict_values(directory)
    files = list(cache.get_cache_directory().iterdir())
    assert files
    for file in files:
        file.write_bytes(file.read_bytes()[:-4])
    assert predict_values(directory) == expected
    for file in files:  # zeros of the right length, in the tensors at the end of the file
        content = file.read_bytes()
        damage = min(len(content) // 8, 20_000)
        file.write_bytes(content[:-damage] + bytes(damage))
    assert predict_values(directory) == expected
    shutil.rmtree(cache.get_cache_directory())
    cache.get_cache_directory().write_text("not a directory")
    assert predict_values(directory) == expected


def test_the_cache_keeps_what_was_used_last(directory, monkeypatch):
    monkeypatch.setattr(cache, "MAX_ENTRIES", {"": 2})
    derived = []
    for key in "abacab":
        cache.load_or_compute_tensors(
            key, lambda key=key: derived.append(key) or {"x": torch.zeros(1)}
        )
        for file in cache.get_cache_directory().iterdir():  # clocks are too coarse to order these
            os.utime(file, (0, file.stat().st_mtime - 1))
    assert derived == list("abcb")


def test_the_probe_checks_on_other_sources_than_it_calibrates_on():
    calibration_pairs, check_pairs = precision.read_probe_pairs()
    assert len(calibration_pairs) >= 16 and len(set(check_pairs)) >= 150
    assert not {src for src, _ in calibration_pairs} & {src for src, _ in check_pairs}


def test_an_impossible_precision_is_refused(monkeypatch):
    with pytest.raises(SauqeError, match="not 'int4'"):
        list_candidate_precisions("int4", CPU)
    monkeypatch.setattr("comet_sauqe.inference.devices.HAS_INT8_KERNELS", False)
    assert "int8" not in list_candidate_precisions("auto", CPU)
    with pytest.raises(SauqeError, match="int8 runs on x86"):
        list_candidate_precisions("int8", CPU)
