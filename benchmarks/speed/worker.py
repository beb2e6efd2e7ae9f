"""Time one runtime in a process of its own: worker.py FILE.

FILE holds a `Job` as JSON, and is overwritten with the result.
"""

import json
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import batched
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from tokenizers import Tokenizer

from benchmarks.speed import exports
from benchmarks.speed.processes import BIN_DIRECTORY, PEERS_BIN, time_command
from benchmarks.speed.runtimes import CORE_COUNT, PADDED, RUNTIMES, Batch, Encode
from benchmarks.speed.workloads import SINGLE, TUNING, USUAL, Pairs, measure_latency, time_call
from comet_sauqe.comet.patches.overrides import override_attribute
from comet_sauqe.inference.engine import InferenceEngine
from comet_sauqe.models.batching import batch_by_length
from comet_sauqe.models.registry import load_component, load_model
from comet_sauqe.models.regressor import Regressor
from comet_sauqe.segment import Segment

EXPORT = "export"
_TOKEN_BUDGETS = (256, 512, 1024)
_PAD = 1

EncodedBatches = list[tuple[list[int], Batch, Any]]  # row indices, inputs and last-layer states


class Job(NamedTuple):
    """One measurement, or the export of `model` to every peer's format."""

    runtime: str  # a key of RUNTIMES, a precision of this package, or EXPORT
    model: str | None  # None to time a peer without computing its scores
    work_directory: str  # where the exports are
    workloads: dict[str, Pairs]
    setting: tuple[int, int] | None = None  # a peer's stream count and token budget; None tunes


def run_job(job: Job) -> dict[str, Any]:
    """Run `job` in a new process of the environment that it needs, and return its result."""
    file = Path(job.work_directory, "job.json")
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(job._asdict()))
    bin_directory = PEERS_BIN if job.runtime in (*RUNTIMES, EXPORT) else BIN_DIRECTORY
    time_command(bin_directory / "python", "-m", "benchmarks.speed.worker", file)
    result: dict[str, Any] = json.loads(file.read_bytes())
    return result


def make_batches(
    tokenizer: Tokenizer, pairs: Pairs, token_budget: int
) -> Iterator[tuple[list[int], Batch]]:
    """Yield batches sorted by length. With a budget of 0, yield TransQuest's 8 unsorted rows."""
    ids = [encoding.ids for encoding in tokenizer.encode_batch_fast(pairs)]
    unsorted = map(list, batched(range(len(ids)), 8))
    for rows in batch_by_length(list(map(len, ids)), token_budget) if token_budget else unsorted:
        length = max(0 if token_budget else 80, *(len(ids[row]) for row in rows))
        padded = np.array([ids[row] + [_PAD] * (length - len(ids[row])) for row in rows])
        yield rows, {"input_ids": padded, "attention_mask": (padded != _PAD).astype(np.int64)}


class Peer:
    """A runtime at one setting. It runs the tokenizer and the encoder, but not the heads."""

    def __init__(self, tokenizer: Tokenizer, encode: Encode, setting: tuple[int, int]) -> None:
        self.tokenizer, self.encode, self.setting = tokenizer, encode, setting
        thread_count = CORE_COUNT // setting[0]
        self.pool = ThreadPoolExecutor(setting[0], "", torch.set_num_threads, (thread_count,))

    def __call__(self, pairs: Pairs) -> EncodedBatches:
        batches = make_batches(self.tokenizer, pairs, self.setting[1])
        return list(self.pool.map(lambda item: (*item, self.encode(item[1])), batches))


@torch.no_grad()
def apply_heads(model: Regressor, pairs: Pairs, encoded: EncodedBatches) -> list[float]:
    """Return the predictions of `model` for `pairs`, from a peer's last-layer states."""
    values: dict[int, float] = {}
    for rows, batch, states in encoded:
        packed = torch.as_tensor(states).float()[batch["attention_mask"] == 1]
        with override_attribute(model.network.encoder, "forward", lambda *_, x=packed: x):
            output = model.predict_batch(model.network, model.tokenize([pairs[i] for i in rows]))
        values.update(zip(rows, output.values.tolist(), strict=True))
    return [model.labels.clip(values[row]) for row in range(len(values))]


def time_workloads(
    workloads: dict[str, Pairs], score: Callable[[Pairs], Any], score_one: Callable[[Pairs], Any]
) -> tuple[dict[str, Any], Any]:
    """Return each workload's rows a second (seconds for SINGLE), and the output for USUAL."""
    result, outputs = {}, {}
    for name, pairs in workloads.items():
        if name == SINGLE:
            result[name] = measure_latency(score_one, pairs)
        elif name != TUNING:
            start = time.perf_counter()
            outputs[name] = score(pairs)
            result[name] = len(pairs) / (time.perf_counter() - start)
    return result, outputs[USUAL]


def time_peer(job: Job) -> dict[str, Any]:
    """Time the setting that is fastest on the tuning rows. A single row uses every core."""
    directory, tuning = Path(job.work_directory), job.workloads[TUNING]
    tokenizer = Tokenizer.from_file(str(directory / "transformers/tokenizer.json"))
    candidates = [(1, 512), *((CORE_COUNT, budget) for budget in _TOKEN_BUDGETS)]
    settings = [job.setting] if job.setting else [(1, 0)] if job.runtime == PADDED else candidates
    encoders = {count: RUNTIMES[job.runtime](directory, count) for count in dict(settings)}
    peers = [Peer(tokenizer, encoders[setting[0]], setting) for setting in settings]
    for peer in peers:
        peer(tuning[: len(tuning) // len(peers)])  # warm-up
    fastest = min(peers, key=lambda peer: time_call(peer, tuning)) if len(peers) > 1 else peers[0]
    result, encoded = time_workloads(job.workloads, fastest, peers[0])
    if job.model:
        model = load_component(job.model, Regressor)
        result["values"] = apply_heads(model, job.workloads[USUAL], encoded)
    return result | {"setting": fastest.setting}


def time_engine(job: Job) -> dict[str, Any]:
    """Time this package's whole scoring path, with its heads and its default rule checks."""
    engine = InferenceEngine(load_model(str(job.model)), job.runtime)

    def score_pairs(pairs: Pairs) -> list[float]:
        return [estimate.value for estimate in engine.score(Segment(*pair) for pair in pairs)]

    score_pairs(job.workloads[TUNING])  # warm-up
    result, values = time_workloads(job.workloads, score_pairs, score_pairs)
    return result | {"values": values, "precision": engine.precision}


def export_encoder(job: Job) -> dict[str, Any]:
    """Write the encoder of the regressor `job.model` in every peer's format."""
    directory, model = Path(job.work_directory), load_component(str(job.model), Regressor)
    exports.export_transformers(directory, model)
    calibration = make_batches(model.tokenizer, job.workloads[TUNING][:64], 256)
    exports.export_openvino_int8(directory, [batch for _, batch in calibration])
    for export in exports.export_onnx_int8, exports.export_ctranslate2, exports.export_comet:
        export(directory)
    return {}


def main(file: Path) -> None:
    job = Job(**json.loads(file.read_bytes()))
    for name, pairs in job.workloads.items():  # JSON has no tuples
        job.workloads[name] = [(src, mt) for src, mt in pairs]
    handlers = {EXPORT: export_encoder, **dict.fromkeys(RUNTIMES, time_peer)}
    file.write_text(json.dumps(handlers.get(job.runtime, time_engine)(job)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
