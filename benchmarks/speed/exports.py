"""An encoder in each peer's format. Each export is cached in a subdirectory of its own."""

import shutil
import sys
from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn
from transformers import AutoModel, XLMRobertaConfig, XLMRobertaModel

from comet_sauqe.models.regressor import Regressor
from comet_sauqe.nn.adapters import build_merged_state_dict
from comet_sauqe.nn.encoder import QKV, Encoder, EncoderConfig, convert_transformers_weights

INPUTS = ["input_ids", "attention_mask"]


def convert_to_transformers(encoder: Encoder, config: EncoderConfig) -> Any:
    """Return an `XLMRobertaModel` with the weights of `encoder`."""
    settings = XLMRobertaConfig(
        vocab_size=config.vocabulary_size,
        hidden_size=config.width,
        num_hidden_layers=config.layers,
        num_attention_heads=config.heads,
        intermediate_size=config.feed_forward,
        max_position_embeddings=config.positions + 2,
        layer_norm_eps=config.norm_epsilon,
        type_vocab_size=1,
    )
    model = XLMRobertaModel(settings).eval()
    source_state, target_state = build_merged_state_dict(encoder), model.state_dict()
    for name, tensor in convert_transformers_weights(target_state, config.layers).items():
        tensor.copy_(source_state[name])  # all but the positions are views of the model's tensors
    target_state["embeddings.token_type_embeddings.weight"].zero_()
    target_state["embeddings.position_embeddings.weight"][2:] = source_state["positions"]
    for name in (name for name in source_state if ".qkv." in name):
        _, index, _, part = name.split(".")
        for role, tensor in zip(QKV, source_state[name].chunk(3), strict=True):
            target_state[f"encoder.layer.{index}.attention.self.{role}.{part}"].copy_(tensor)
    return model


def _cache_export(write: Callable[..., None]) -> Callable[..., Path]:
    """Make `export_NAME(directory)` take a work directory, and run only if that has no NAME."""

    @wraps(write)
    def get_export(work_directory: Path, *arguments: Any) -> Path:
        directory = work_directory / write.__name__.removeprefix("export_")
        if not directory.exists():
            temporary = directory.with_suffix(".tmp")
            shutil.rmtree(temporary, ignore_errors=True)
            temporary.mkdir(parents=True)
            write(temporary, *arguments)
            temporary.rename(directory)
        return directory

    return get_export


@_cache_export
def export_transformers(directory: Path, model: Regressor | str) -> None:
    """Save a regressor's encoder, or the encoder named `model` on the hub, with its tokenizer."""
    if isinstance(model, str):
        AutoModel.from_pretrained(model).save_pretrained(directory)
        tokenizer = Tokenizer.from_pretrained(model)
    else:
        encoder = convert_to_transformers(model.network.encoder, model.config.encoder)
        encoder.save_pretrained(directory)
        tokenizer = model.tokenizer
    tokenizer.save(str(directory / "tokenizer.json"))


class FusedAttentionEncoder(nn.Module):
    """An `XLMRobertaModel` that exports its self-attention as ONNX Runtime's fused operator.

    ONNX Runtime's optimizer finds attention only in graphs of torch's former exporter.
    """

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model, self.weights, self.biases = model, nn.ParameterList(), nn.ParameterList()
        for layer in model.encoder.layer:
            projections = [getattr(layer.attention.self, role) for role in QKV]
            self.weights.append(torch.cat([p.weight for p in projections]).T.contiguous())
            self.biases.append(torch.cat([p.bias for p in projections]))

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        x, lengths = self.model.embeddings(input_ids), attention_mask.sum(1).int()
        for index, layer in enumerate(self.model.encoder.layer):
            context = torch.onnx.ops.symbolic(
                "com.microsoft::Attention",
                (x, self.weights[index], self.biases[index], lengths),
                {"num_heads": self.model.config.num_attention_heads},
                dtype=x.dtype,
                shape=x.shape,
                version=1,
            )
            x = layer.attention.output(context, x)
            x = layer.output(layer.intermediate(x), x)
        return x


def _write_onnx(directory: Path, fuse_attention: bool) -> None:
    model = AutoModel.from_pretrained(
        directory.parent / "transformers", attn_implementation="eager", add_pooling_layer=False
    )
    torch.onnx.export(
        FusedAttentionEncoder(model).eval() if fuse_attention else model,
        (torch.full((2, 8), 5), torch.ones(2, 8, dtype=torch.int64)),
        str(directory / "model.onnx"),
        input_names=INPUTS,
        output_names=["states"],
        dynamic_shapes={name: {0: "rows", 1: "tokens"} for name in INPUTS},
    )


@_cache_export
def export_onnx(directory: Path) -> None:
    """Export the encoder in fp32 with standard operators, for OpenVINO."""
    _write_onnx(directory, fuse_attention=False)


@_cache_export
def export_onnx_attention(directory: Path) -> None:
    """Export the encoder in fp32 with ONNX Runtime's attention operator."""
    _write_onnx(directory, fuse_attention=True)


@_cache_export
def export_onnx_fused(directory: Path) -> None:
    """Apply ONNX Runtime's other operator fusions for BERT."""
    from onnxruntime.transformers.optimizer import optimize_model

    file = export_onnx_attention(directory.parent) / "model.onnx"
    fused = optimize_model(str(file), "bert", opt_level=0)
    assert fused.get_fused_operator_statistics()["SkipLayerNormalization"], "nothing was fused"
    fused.save_model_to_file(str(directory / "model.onnx"), use_external_data_format=True)


@_cache_export
def export_onnx_int8(directory: Path) -> None:
    from onnx import TensorProto
    from onnxruntime.quantization import quantize_dynamic

    quantize_dynamic(
        export_onnx_fused(directory.parent) / "model.onnx",
        directory / "model.onnx",
        op_types_to_quantize=["MatMul", "Attention"],
        per_channel=True,
        use_external_data_format=True,
        extra_options={"DefaultTensorType": TensorProto.FLOAT},
    )


@_cache_export
def export_openvino_int8(directory: Path, samples: Sequence[dict[str, Any]]) -> None:
    """Apply NNCF's recipe for transformers: SmoothQuant, and a static scale for each tensor."""
    import nncf
    import openvino

    model = openvino.Core().read_model(export_onnx(directory.parent) / "model.onnx")
    quantized = nncf.quantize(
        model,
        nncf.Dataset(samples),
        model_type=nncf.ModelType.TRANSFORMER,
        subset_size=len(samples),
    )
    openvino.save_model(quantized, directory / "model.xml", compress_to_fp16=False)


@_cache_export
def export_ctranslate2(directory: Path) -> None:
    from ctranslate2.converters.transformers import _MODEL_LOADERS, TransformersConverter

    # The XLM-R loader requires a classifier. CamemBERT's loads the same network without one.
    _MODEL_LOADERS["XLMRobertaConfig"] = _MODEL_LOADERS["CamembertConfig"]
    converter = TransformersConverter(str(directory.parent / "transformers"))
    converter.convert(str(directory), quantization="int8", force=True)


@_cache_export
def export_comet(directory: Path) -> None:
    """Save a COMET `UnifiedMetric`, the class of CometKiwi, with an untrained head."""
    import pytorch_lightning
    import yaml
    from comet.models import UnifiedMetric

    encoder = str(directory.parent.absolute() / "transformers")
    model = UnifiedMetric(pretrained_model=encoder, input_segments=["mt", "src"])
    (directory / "hparams.yaml").write_text(yaml.safe_dump(dict(model.hparams)))
    (directory / "checkpoints").mkdir()
    checkpoint = {
        "state_dict": model.state_dict(),
        "hyper_parameters": dict(model.hparams),
        "pytorch-lightning_version": pytorch_lightning.__version__,
    }
    torch.save(checkpoint, directory / "checkpoints/model.ckpt")


if __name__ == "__main__":  # exports.py HUB_ENCODER WORK_DIRECTORY
    export_transformers(Path(sys.argv[2]), sys.argv[1])
    export_ctranslate2(Path(sys.argv[2]))
