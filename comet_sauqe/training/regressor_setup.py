"""Building a regressor for training: its heads, its starting weights, and which weights train."""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy.special import logit

from comet_sauqe.data.examples import EXTRA_LABEL_MAXIMA, MAJOR_ERRORS, P_CRITICAL
from comet_sauqe.errors import SauqeError
from comet_sauqe.inference.precision import build_int8_training_network
from comet_sauqe.models.extra_outputs import encode_extra_label
from comet_sauqe.models.regressor import SPECIAL_TOKEN_COUNT, Regressor, RegressorConfig
from comet_sauqe.nn.adapters import (
    add_adapters,
    build_merged_state_dict,
    is_adapter_tensor,
    restore_adapters,
)
from comet_sauqe.nn.quantization.conversion import copy_with_shared_weights
from comet_sauqe.nn.regressor import RegressorNetwork
from comet_sauqe.storage.hub import load_pretrained
from comet_sauqe.text.tags import GAPS, WORDS
from comet_sauqe.training.caches.frozen_states import CachedEncoder, compute_frozen_digest
from comet_sauqe.training.data import TrainingData
from comet_sauqe.training.examples import EncodedExample, encode_examples
from comet_sauqe.training.settings import RegressorSettings

logger = logging.getLogger(__name__)


def build_regressor(
    settings: RegressorSettings,
    data: TrainingData,
    thresholds: dict[str, float],
    parent: Regressor | None,
    teacher: Regressor | None,
) -> tuple[Regressor, list[EncodedExample]]:
    """Return a model that starts from `parent` or a pretrained encoder, and its encoded examples.

    It has a head for each output that `data` has labels for, or that `parent` or `teacher` has.

    Raises:
        SauqeError: If `settings.layers` exceeds the encoder's number of layers.
    """
    if parent:
        encoder, variant, base = parent.config.encoder, parent.config.variant, parent.base
        tokenizer_json, tensors = parent.tokenizer_json, parent.network.state_dict()
        if not settings.adapter_rank:
            tensors = build_merged_state_dict(parent.network)
    else:
        pretrained = load_pretrained(settings.pretrained_model)
        encoder, variant = pretrained.config, settings.variant
        tokenizer_json, revision = pretrained.tokenizer_json, pretrained.revision
        base = {"name": settings.pretrained_model, "revision": revision} if revision else None
        tensors = {f"encoder.{name}": tensor for name, tensor in pretrained.encoder.items()}
        tensors |= {f"head.pooler.{name}": tensor for name, tensor in pretrained.pooler.items()}
    if (settings.layers or 0) > encoder.layers:
        raise SauqeError(f"layers is {settings.layers}, but the encoder has {encoder.layers}")

    heads = {name for row in data.train for name in (*row.tags, *row.extras)}
    heads.update(name for m in (parent, teacher) if m for name in (*m.tag_kinds, *m.config.extras))
    mean, deviation = data.compute_label_statistics()
    config = RegressorConfig(
        replace(encoder, layers=settings.layers or encoder.layers),
        variant,
        [*thresholds, *[MAJOR_ERRORS] * (bool(thresholds) and MAJOR_ERRORS in heads)],
        label_mean=mean,
        label_deviation=-deviation if data.labels.higher_is_better else deviation,
        marks_narrow_punctuation=settings.mark_narrow_punctuation
        or bool(parent and parent.config.marks_narrow_punctuation),
        ignores_punctuation_spacing=settings.ignore_punctuation_spacing
        or bool(parent and parent.config.ignores_punctuation_spacing),
        extras=[name for name in EXTRA_LABEL_MAXIMA if name in heads],
    )
    model = Regressor(
        config, tokenizer_json, data.labels, settings.dropout, settings.encoder_dropout
    )
    model.record_training_sources((row.src for row in data.train), parent, teacher)
    model.thresholds, model.base = thresholds, base if settings.adapter_rank else None
    restore_adapters(
        model.network, {n: t.clone() for n, t in tensors.items() if is_adapter_tensor(n)}
    )
    model.network.load_state_dict(tensors, strict=False)  # heads may be new, and layers dropped
    _select_trainable_weights(model, settings)

    examples = encode_examples(model, data.train, settings.max_length - SPECIAL_TOKEN_COUNT)
    _initialize_new_heads(model.network, set(tensors), examples)
    if settings.edit_rate_share and data.labels.kind == "hter":
        inherited = (m.config.edit_rate_scale for m in (teacher,) if m and m.config.edit_rate_share)
        if scale := _compute_edit_rate_scale(examples) or next(inherited, None):
            model.config = replace(
                config, edit_rate_share=settings.edit_rate_share, edit_rate_scale=scale
            )
    return model, examples


def _select_trainable_weights(model: Regressor, settings: RegressorSettings) -> None:
    encoder = model.network.encoder
    if settings.frozen_layers is not None or settings.adapter_rank:
        encoder.freeze_layers(settings.frozen_layers or 0)
    if encoder.frozen_layer_count >= len(encoder.layers):
        logger.warning(
            "frozen_layers covers all %d layers, so only the heads train.", len(encoder.layers)
        )
    if settings.adapter_rank:
        for layer in list(encoder.layers)[encoder.frozen_layer_count :]:
            add_adapters(layer, settings.adapter_rank)


def _initialize_new_heads(
    network: RegressorNetwork, loaded: set[str], examples: Sequence[EncodedExample]
) -> None:
    """Make each new head predict its labels' mean, so that it does not disturb a short run."""
    head: Any
    for name, head in (*network.tag_heads.items(), *network.extra_heads.items()):
        if loaded & {f"tag_heads.{name}.bias", f"extra_heads.{name}.bias"}:
            continue
        if name in network.tag_heads:
            labels = np.concatenate(
                [np.zeros(0), *(e.bad[name] for e in examples if name in e.bad)]
            )
        else:
            labels = encode_extra_label(
                name, np.array([e.extras[name] for e in examples if name in e.extras])
            )
        mean = labels.mean().clip(0.001, 0.999) if labels.size else 0.1
        is_logit = name in network.tag_heads or name == P_CRITICAL
        torch.nn.init.zeros_(head.weight)
        torch.nn.init.constant_(head.bias, float(logit(mean) if is_logit else mean))


def _compute_edit_rate_scale(examples: Sequence[EncodedExample]) -> float | None:
    """Return the mean HTER over the mean rate of true BAD tags, or None if there are no tags."""
    tagged = [e for e in examples if WORDS in e.bad and GAPS in e.bad and e.pair.target]
    tagged = [example for example in tagged if not math.isnan(example.label)]
    rates = sum((e.bad[WORDS].sum() + e.bad[GAPS].sum()) / len(e.pair.target) for e in tagged)
    return float(sum(e.label for e in tagged) / rates) if rates else None


def build_training_network(
    model: Regressor, settings: RegressorSettings, int8: bool
) -> RegressorNetwork:
    """Return the model's own network, or a faster copy that shares its trainable weights."""
    encoder, cache_path = model.network.encoder, settings.frozen_states
    int8 = int8 and not all(weight.requires_grad for weight in encoder.layers.parameters())
    if not (int8 or cache_path):
        return model.network
    network = (
        build_int8_training_network(model) if int8 else copy_with_shared_weights(model.network)
    )
    if cache_path:
        digest = compute_frozen_digest(encoder, int8)
        network.set_submodule("encoder", CachedEncoder(network.encoder, digest, Path(cache_path)))
    return network.train()
