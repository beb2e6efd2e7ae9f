"""The peer runtimes. Each loader returns a function from padded ids to last-layer vectors.

`stream_count` threads call that function concurrently, and share the cores.
"""

import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import AutoModel

from benchmarks.speed import exports

CORE_COUNT = torch.get_num_threads()

Batch = dict[str, np.ndarray]
Encode = Callable[[Batch], Any]


def load_transformers(dtype: torch.dtype, work_directory: Path, stream_count: int) -> Encode:
    model = AutoModel.from_pretrained(work_directory / "transformers", add_pooling_layer=False).to(
        dtype
    )

    @torch.inference_mode()
    def encode_batch(batch: Batch) -> Any:
        return model(**{name: torch.from_numpy(array) for name, array in batch.items()})[0]

    return encode_batch


def load_onnx_runtime(
    export: Callable[[Path], Path], work_directory: Path, stream_count: int
) -> Encode:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = CORE_COUNT // stream_count
    session = onnxruntime.InferenceSession(export(work_directory) / "model.onnx", options)
    return lambda batch: session.run(None, batch)[0]


def load_openvino(
    get_file: Callable[[Path], Path], work_directory: Path, stream_count: int
) -> Encode:
    import openvino

    settings = {"NUM_STREAMS": stream_count, "INFERENCE_NUM_THREADS": CORE_COUNT}
    model, local = (
        openvino.Core().compile_model(get_file(work_directory), "CPU", settings),
        threading.local(),
    )

    def encode_batch(batch: Batch) -> Any:
        if not hasattr(local, "request"):
            local.request = model.create_infer_request()
        return local.request.infer(batch)[0]

    return encode_batch


def load_ctranslate2(work_directory: Path, stream_count: int) -> Encode:
    import ctranslate2

    threads = {"inter_threads": stream_count, "intra_threads": CORE_COUNT // stream_count}
    encoder = ctranslate2.Encoder(
        str(exports.export_ctranslate2(work_directory)), compute_type="int8", **threads
    )

    def encode_batch(batch: Batch) -> Any:
        rows = zip(batch["input_ids"], batch["attention_mask"], strict=True)
        output = encoder.forward_batch([ids[mask == 1].tolist() for ids, mask in rows])
        return np.array(output.last_hidden_state)

    return encode_batch


CTRANSLATE2 = "CTranslate2 int8"
PADDED = "transformers fp32, padded to 80, unsorted"
RUNTIMES: dict[str, Callable[[Path, int], Encode]] = {
    PADDED: partial(load_transformers, torch.float32),
    "transformers bf16": partial(load_transformers, torch.bfloat16),
    "ONNX Runtime fp32": partial(load_onnx_runtime, exports.export_onnx_fused),
    "ONNX Runtime int8": partial(load_onnx_runtime, exports.export_onnx_int8),
    "OpenVINO, its default": partial(
        load_openvino, lambda work_directory: exports.export_onnx(work_directory) / "model.onnx"
    ),
    "OpenVINO int8": partial(
        load_openvino,
        lambda work_directory: exports.export_openvino_int8(work_directory) / "model.xml",
    ),
    CTRANSLATE2: load_ctranslate2,
}
