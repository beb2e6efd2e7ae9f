"""A regressor's raw outputs on the validation sets, from which its last settings are fitted."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from comet_sauqe.data.examples import Example
from comet_sauqe.data.labels import LabelScale
from comet_sauqe.data.qe_data import read_corpus
from comet_sauqe.inference.precision import select_precision
from comet_sauqe.inference.windows import submit_windows
from comet_sauqe.models.neural import NetworkOutput
from comet_sauqe.models.regressor import Regressor
from comet_sauqe.text.segmentation import normalize_text
from comet_sauqe.text.tags import GAPS, WORDS
from comet_sauqe.training.data import convert_labels
from scripts.built_in import sources


def read_validation_sets(data: Path) -> dict[str, list[Example]]:
    """Return MLQE-PE's dev sets, and the held-out part of the MQM and critical-error sets."""
    sets = {}
    for pair in sources.MLQE_PAIRS:
        corpus = read_corpus(sources.get_mlqe_path(data, pair, "dev"), "dev")
        sets[f"mlqe.{pair}"] = convert_labels(corpus, LabelScale(chinese_unit="char")).rows
    whole = {f"mqm.{name}": sources.read_mqm_examples(data, name) for name in sources.MQM_FILES}
    for pair in sources.CRITICAL_PAIRS:
        whole[f"critical.{pair}"] = sources.read_critical_errors(data, pair, "train")
    for name, examples in whole.items():
        sets[name] = [example for example in examples if sources.is_validation_source(example.src)]
    return sets


def compute_head_outputs(model: Regressor, sets: dict[str, list[Example]]) -> dict[str, np.ndarray]:
    """Return a matrix for each set: the main head, the edit rate, and each of the extra heads."""
    config, model.config = model.config, replace(model.config, edit_rate_share=0.0)
    forward = select_precision(model.eval(), "auto")[1]

    def split_output(batch: list, output: NetworkOutput) -> list[list[float]]:
        parts = (
            output.logits[k].sigmoid().split([p.count_tags(k) for p in batch])
            for k in (WORDS, GAPS)
        )
        rates = [(w.sum() + g.sum()) / max(1, len(w)) for w, g in zip(*parts, strict=True)]
        columns = (
            output.values,
            config.edit_rate_scale * torch.stack(rates),
            *output.extras.values(),
        )
        return list(torch.stack(columns, dim=1).tolist())

    outputs = {}
    for name, examples in sets.items():
        texts = [(normalize_text(e.src), normalize_text(e.mt)) for e in examples]
        pairs = [pair.truncate_to(model.window_size) for pair in model.tokenize(texts, False)]
        rows = submit_windows(forward, split_output, pairs, model)()
        outputs[name] = np.array(rows, np.float32)[:, 0]
    model.config = config
    return outputs
