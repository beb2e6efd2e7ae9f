"""Patches to COMET 2.2.7, which leave the scores of its own models unchanged."""

import argparse
import functools
import json
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from comet_sauqe.comet.patches.overrides import Patch, override_attribute


@contextmanager
def patch_cache_keys(module: Any) -> Iterator[None]:
    """COMET imports the private `functools._HashedSeq`, which Python 3.14 replaced by tuples."""
    with override_attribute(functools, "_HashedSeq", tuple):
        yield


@contextmanager
def patch_request_logging(module: Any) -> Iterator[None]:
    """COMET sets the root logger to INFO, at which the hub's HTTP client now logs each request."""
    yield
    logging.getLogger("httpx2").setLevel(logging.WARNING)


@contextmanager
def patch_data_loader(module: Any) -> Iterator[None]:
    """COMET's data loaders hold lambdas, so they need `fork`, the default before Python 3.14."""
    yield
    original = module.DataLoader

    def build_data_loader(*args: Any, **options: Any) -> Any:
        if options.get("num_workers") and sys.platform == "linux":
            options["multiprocessing_context"] = "fork"
        return original(*args, **options)

    module.DataLoader = build_data_loader


@contextmanager
def patch_checkpoint_loading(module: Any) -> Iterator[None]:
    """Two causes: Lightning 2.6 loads with `weights_only`, and setuptools has no `pkg_resources`.

    The first rejects the plain data classes that checkpoints hold beside their tensors. Without
    the second, COMET silently ignores `sparsemax_patch` in hparams.yaml and gives other scores.
    """
    yield
    import torch

    def load_from_checkpoint(cls: type, checkpoint_path: Any, *args: Any, **kwargs: Any) -> Any:
        # Only `comet.load_from_checkpoint` has the correction, and it always names this argument.
        if "hparams_file" in kwargs and _has_sparsemax_patch(Path(checkpoint_path)):
            kwargs.setdefault("layer_transformation", "softmax")
        parent: Any = super(module.CometModel, cls)
        with torch.serialization.safe_globals(_list_checkpoint_globals()):
            return parent.load_from_checkpoint(checkpoint_path, *args, **kwargs)

    module.CometModel.load_from_checkpoint = classmethod(load_from_checkpoint)


def _has_sparsemax_patch(checkpoint: Path) -> bool:
    import yaml

    hparams_file = checkpoint.absolute().parent.parent / "hparams.yaml"
    if not hparams_file.is_file():
        return False
    hparams = yaml.load(hparams_file.read_bytes(), yaml.BaseLoader) or {}
    return hparams.get("layer_transformation") == "sparsemax_patch"


def _list_checkpoint_globals() -> list[Any]:
    """Return the classes that Lightning, in any release, stores for hparams and callback state."""
    import numpy as np
    from jsonargparse import Namespace
    from pytorch_lightning.callbacks import EarlyStopping, ModelCheckpoint

    rebuild_scalar = np.float64().__reduce__()[0]
    return [
        *(argparse.Namespace, Namespace),
        (dict, "lightning_fabric.utilities.data.AttributeDict"),  # torch fills no dict subclass
        (dict, "pytorch_lightning.utilities.parsing.AttributeDict"),
        *(EarlyStopping, ModelCheckpoint),  # the keys of callback state before Lightning 1.5
        *(np.dtype, np.dtypes.Float32DType, np.dtypes.Float64DType, np.dtypes.Int64DType),
        *(rebuild_scalar, (rebuild_scalar, "numpy.core.multiarray.scalar")),
    ]


@contextmanager
def patch_encoder_outputs(module: Any) -> Iterator[None]:
    """COMET unpacks a tuple of three outputs. transformers 5 omits the pooler's if it is None."""
    yield
    is_bert = module.__name__.endswith("bert")  # the other four encoders inherit XLM-R's method

    def forward(
        self: Any, input_ids: Any, attention_mask: Any, token_type_ids: Any = None, **_: Any
    ) -> dict[str, Any]:
        output = self.model(
            input_ids=input_ids,
            attention_mask=attention_mask,
            token_type_ids=token_type_ids if is_bert else None,
            output_hidden_states=True,
            return_dict=True,
        )
        return {
            "sentemb": output.pooler_output if is_bert else output.last_hidden_state[:, 0],
            "wordemb": output.last_hidden_state,
            "all_layers": output.hidden_states,
            "attention_mask": attention_mask,
        }

    (module.BERTEncoder if is_bert else module.XLMREncoder).forward = forward


@contextmanager
def patch_tokenizer(module: Any) -> Iterator[None]:
    """transformers 5 removed `build_inputs_with_special_tokens`, which COMET calls.

    It also rebuilds a tokenizer from its vocabulary, ignoring the normalizer and pre-tokenizer in
    tokenizer.json, unless the class defines no `__init__` of its own, as this subclass does not.
    """
    yield
    (name,) = (name for name in vars(module) if name.endswith("TokenizerFast"))
    separator_count = 2 if name.startswith("XLMRoberta") else 1

    def join_with_special_tokens(self: Any, first: list[int], second: list[int]) -> list[int]:
        separators = [self.sep_token_id] * separator_count
        return [self.cls_token_id, *first, *separators, *second, self.sep_token_id]

    members = {
        "build_inputs_with_special_tokens": join_with_special_tokens,
        "__module__": module.__name__,  # where pickle finds the class
    }
    setattr(module, name, type(name, (getattr(module, name),), members))


@contextmanager
def patch_paths(module: Any) -> Iterator[None]:
    """COMET calls a path and reads its `rel_path`, both of which jsonargparse 5 removed.

    comet-compare also uses paths as dictionary keys, and they are unhashable since jsonargparse 4.
    They are hashed by identity, so that a file that is given twice has two rows in its table.
    """
    yield
    module.Path_fr.__call__ = lambda path: path.absolute
    module.Path_fr.rel_path = property(lambda path: path.relative)
    module.Path_fr.__hash__ = object.__hash__


@contextmanager
def patch_comparison_json(module: Any) -> Iterator[None]:
    """`comet-compare --to_json` passes paths and NumPy scalars to `json.dump`, which raises."""
    yield

    def convert_value(value: Any) -> str | float:
        return value.relative if isinstance(value, module.Path_fr) else float(value)

    module.json = SimpleNamespace(dump=functools.partial(json.dump, default=convert_value))


@contextmanager
def patch_namespace_to_dict(module: Any) -> Iterator[None]:
    """comet-train imports `namespace_to_dict`, which jsonargparse 5 removed."""
    import jsonargparse

    with override_attribute(jsonargparse, "namespace_to_dict", lambda n: n.clone().as_dict()):
        yield


@contextmanager
def patch_settings_json(module: Any) -> Iterator[None]:
    """comet-train prints objects by their `__dict__`, which fails on an enum in Lightning 2.6."""
    yield

    def convert_value(value: Any) -> Any:
        return vars(value) if isinstance(value, argparse.Namespace) else type(value).__name__

    def format_json(value: Any, indent: int, default: Any) -> str:
        return json.dumps(value, indent=indent, default=convert_value)

    module.json = SimpleNamespace(dumps=format_json)


COMET_PATCHES: dict[str, list[Patch]] = {
    "comet.models.lru_cache": [patch_cache_keys],
    "comet.models.base": [patch_request_logging, patch_data_loader, patch_checkpoint_loading],
    "comet.encoders.bert": [patch_tokenizer, patch_encoder_outputs],
    "comet.encoders.xlmr": [patch_tokenizer, patch_encoder_outputs],
    "comet.encoders.xlmr_xl": [patch_tokenizer],
    "comet.encoders.minilm": [patch_tokenizer],
    "comet.encoders.rembert": [patch_tokenizer],
    "comet.cli.score": [patch_paths],
    "comet.cli.mbr": [patch_paths],
    "comet.cli.compare": [patch_paths, patch_comparison_json],
    "comet.cli.train": [patch_namespace_to_dict, patch_settings_json],
}
