"""Threads, worker processes and GPUs."""

import re
import shutil
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from itertools import pairwise
from pathlib import Path

import pytest
import torch
import torchgen
import yaml
from torch.nn import functional as F
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from benchmarks.speed.host import measure_host_costs
from comet_sauqe.errors import SauqeError
from comet_sauqe.inference.chunking import CHUNK_SIZE
from comet_sauqe.inference.devices import CPU, select_devices
from comet_sauqe.inference.engine import InferenceEngine
from comet_sauqe.inference.threads import map_batches, map_with_prefetch, use_torch_threads
from comet_sauqe.inference.workers import MultiDeviceEngine
from comet_sauqe.models.registry import load_model
from comet_sauqe.nn import attention
from comet_sauqe.nn.packing import Packing
from comet_sauqe.storage.names import HPARAMS_FILE
from tests import toy
from tests.commands import ROOT, run_command

MANY = [(source, mt) for source, mt, *_ in toy.generate_rows(2 * CHUNK_SIZE + 50, "devices")]


def get_values(estimates):
    return [estimate.value for estimate in estimates]


def test_batches_run_side_by_side_with_a_core_each_and_keep_their_order():
    barrier = threading.Barrier(2, timeout=60)

    def wait_for_peer(batch):
        barrier.wait()
        return batch, torch.get_num_threads(), torch.is_grad_enabled()

    with use_torch_threads(2):
        assert map_batches(wait_for_peer, range(4), CPU) == [(n, 1, False) for n in range(4)]
        with ThreadPoolExecutor(1) as later:
            assert later.submit(torch.get_num_threads).result() == torch.get_num_threads() == 2


def test_the_next_item_is_started_before_it_is_asked_for():
    started = [threading.Event() for _ in range(3)]
    results = map_with_prefetch(lambda n: started[n].set() or n, range(3))
    assert next(results) == 0
    assert started[1].wait(60) and not started[2].is_set()
    assert list(results) == [1, 2]


def test_a_repeated_pair_is_scored_once_however_far_apart(models):
    model, rows = load_model(models["regressor"]), []
    model.network.head.register_forward_hook(lambda _, __, output: rows.append(len(output[0])))
    estimates = InferenceEngine(model, "fp32").estimate_pairs(MANY + MANY)
    assert sum(rows) == len(set(MANY))
    assert estimates[: len(MANY)] == estimates[len(MANY) :]


def test_workers_keep_the_order_and_can_start_twice_from_an_unguarded_script(models, write):
    script = """if True:
        import os
        from comet import download_model, load_from_checkpoint
        from tests.integration.inference.test_devices import MANY
        model = load_from_checkpoint(download_model("toy"))
        samples = [dict(src=src, mt=mt) for src, mt in MANY + MANY[:9]]
        alone = model.predict(samples, accelerator="cpu").scores
        from comet_sauqe.inference.engine import InferenceEngine
        del InferenceEngine.forward  # from here on, only other processes can score
        for _ in range(2):
            shared = model.predict(samples, accelerator="cpu", devices=2).scores
            print(max(abs(a - b) for a, b in zip(alone, shared, strict=True)))
    """
    result = run_command(sys.executable, write("script.py", script), env={"PYTHONPATH": str(ROOT)})
    assert list(map(float, result.stdout.split())) == pytest.approx([0, 0], abs=1e-5)
    assert "Warning" not in result.stderr and "fork" not in result.stderr


def test_workers_refuse_a_directory_that_has_changed(models, tmp_path):
    directory = shutil.copytree(models["estimator"], tmp_path / "model")
    model = load_model(directory)
    (directory / HPARAMS_FILE).write_text(
        (directory / HPARAMS_FILE).read_text().replace(model.digest, "other")
    )
    with pytest.raises(SauqeError, match="has changed since it was loaded"):
        MultiDeviceEngine(model, [CPU, CPU]).estimate_pairs(MANY)


@pytest.mark.parametrize(
    ("present", "gpus", "numbers", "expected"),
    [
        (0, 2, None, ["cpu"]),
        (0, 1, [3], ["cpu"]),
        (4, 0, None, ["cpu"]),
        (4, 2, None, ["cuda:0", "cuda:1"]),
        (1, 8, None, ["cuda:0"]),
        (4, 2, [3, 1], ["cuda:3", "cuda:1"]),
    ],
)
def test_choosing_devices(monkeypatch, present, gpus, numbers, expected):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: present > 0)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: present)
    assert list(map(str, select_devices(gpus, numbers))) == expected
    if present:
        with pytest.raises(SauqeError, match="no GPU 9"):
            select_devices(1, [9])


def test_mps_is_used_on_request_and_never_silently_replaced(monkeypatch):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert select_devices(1) == [CPU]
    assert select_devices(1, accelerator="mps") == [torch.device("mps")]
    monkeypatch.setenv("SAUQE_ACCELERATOR", "mps")
    assert select_devices(1) == [torch.device("mps")]
    assert select_devices(0) == select_devices(1, accelerator="cpu") == [CPU]
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    with pytest.raises(SauqeError, match="mps needs macOS"):
        select_devices(1)
    with pytest.raises(SauqeError, match="not 'tpu'"):
        select_devices(1, accelerator="tpu")


class OperatorRecorder(TorchDispatchMode):
    """Records the names of the operators that get a tensor on the meta device."""

    def __init__(self):
        super().__init__()
        self.names = set()

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        if any(isinstance(leaf, torch.Tensor) and leaf.is_meta for leaf in tree_leaves(args)):
            self.names.add(operator.name().removeprefix("aten::"))
        return operator(*args, **kwargs or {})


def list_mps_operators():
    """Return the operators that have a kernel for MPS in torch's own table."""
    file = Path(torchgen.__file__).parent / "packaged/ATen/native/native_functions.yaml"
    entries = {
        e["func"].partition("(")[0]: e for e in yaml.load(file.read_text(), yaml.CSafeLoader)
    }

    def has_mps_kernel(entry):
        keys = " ".join(entry.get("dispatch", ()))
        if delegate := entry.get("structured_delegate"):
            keys += " ".join(entries[delegate].get("dispatch", ()))
        return not keys or bool(re.search(r"\bMPS\b|Composite", keys))

    return {name for name, entry in entries.items() if has_mps_kernel(entry)}


def test_each_operator_of_the_default_model_has_a_kernel_for_mps(monkeypatch):
    """The meta device takes the same branches as MPS, and also refuses a mix of devices."""
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())
    regressor, qe_brain = load_model("sau-ensemble").to("meta").eval().members
    pairs = [("Sign in", "Anmelden"), ("The file was not found.", "Die Datei fehlt.")]
    with torch.no_grad(), OperatorRecorder() as recorder:
        regressor.predict_batch(regressor.network, regressor.tokenize(pairs))
        qe_brain(qe_brain.tokenize(pairs))
    supported = list_mps_operators()
    assert "embedding" in recorder.names and "_cudnn_rnn" not in supported
    assert recorder.names - supported == set()


def test_a_gpu_gets_the_next_chunk_before_the_results_of_the_last_are_built(monkeypatch, models):
    engine, calls = InferenceEngine(load_model(models["ensemble"]), "fp32"), []
    expected = engine.estimate_pairs(MANY, words=True)
    engine.is_asynchronous = True
    for name in "forward", "postprocess":
        method = getattr(engine, name)
        monkeypatch.setattr(
            engine, name, lambda *args, m=method: calls.append(m.__name__) or m(*args)
        )
    assert engine.estimate_pairs(MANY, words=True) == expected
    assert calls == ["forward", "forward", "postprocess", "forward", "postprocess", "postprocess"]


def test_the_gpu_kernel_is_given_the_rows_in_its_documented_layout(monkeypatch):
    def varlen_attn(query, key, value, cu_seq_q, cu_seq_k, max_q, max_k):
        assert cu_seq_q.dtype == cu_seq_k.dtype == torch.int32
        assert (cu_seq_q.diff().max(), cu_seq_k.diff().max()) == (max_q, max_k)
        rows = []
        for q, k in zip(pairwise(cu_seq_q), pairwise(cu_seq_k), strict=True):
            parts = query[slice(*q)], key[slice(*k)], value[slice(*k)]  # [tokens, heads, d]
            mixed = F.scaled_dot_product_attention(*(part.transpose(0, 1) for part in parts))
            rows.append(mixed.transpose(0, 1))
        return torch.cat(rows)

    packings = Packing(torch.tensor([3, 1]), CPU), Packing(torch.tensor([2, 5]), CPU)
    inputs = torch.randn(4, 16), torch.randn(7, 32), *packings
    expected = attention.compute_attention(*inputs, heads=2, dropout=0)
    monkeypatch.setattr("torch.nn.attention.varlen.varlen_attn", varlen_attn)
    monkeypatch.setattr(attention, "_has_flash_attention", lambda _: True)
    torch.testing.assert_close(attention.compute_attention(*inputs, heads=2, dropout=0), expected)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_gpus_give_the_cpus_scores(models):
    model = load_model(models["ensemble"])
    expected = get_values(InferenceEngine(model, "fp32").estimate_pairs(MANY))
    for precision, tolerance in ("fp32", 1e-4), ("fp16", 0.005):
        found = MultiDeviceEngine(model, select_devices(2), precision).estimate_pairs(MANY)
        assert get_values(found) == pytest.approx(expected, abs=tolerance)


def test_a_constant_network_gives_the_cost_of_the_rest(models):
    rows = measure_host_costs(load_model(models["regressor"]), MANY[:50], round_count=1)
    assert len(rows) == 3 and all(float(row[1]) > 0 and float(row[2]) > 0 for row in rows)


def test_the_gpu_benchmark_runs():
    flags = "--device=cpu", "--encoders=tiny", "--tokens=3000"
    table = run_command(sys.executable, "-m", "benchmarks.speed.gpu", *flags, cwd=ROOT).stdout
    ours = table.splitlines()[2].split(" | ")
    assert ours[1] == "Ours" and float(ours[6]) > 0.99
