"""Print GPU scoring speed against transformers in fp16, and its agreement with fp32.

This needs torch, transformers and no network. The encoders have XLM-R's shapes and random
weights, and the text is random words, one token each.
"""

import random
import re
import tempfile
from argparse import ArgumentParser
from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from benchmarks.markdown import print_table
from benchmarks.speed.exports import convert_to_transformers
from benchmarks.speed.workloads import Pairs, measure_latency, time_call
from comet_sauqe.data.labels import LabelScale
from comet_sauqe.inference.engine import InferenceEngine
from comet_sauqe.models.base import Model
from comet_sauqe.models.ensemble import Ensemble, get_member_directory
from comet_sauqe.models.qe_brain import QEBrain
from comet_sauqe.models.registry import load_component, load_model
from comet_sauqe.models.regressor import Regressor, RegressorConfig
from comet_sauqe.nn.encoder import EncoderConfig
from comet_sauqe.storage.names import BUILT_IN_MODELS

ENCODERS = {
    "base": EncoderConfig(250_002, 768, 12, 12, 3072, 512, 1e-5),
    "large": EncoderConfig(250_002, 1024, 24, 16, 4096, 512, 1e-5),
    "tiny": EncoderConfig(2_000, 32, 2, 2, 64, 512, 1e-5),  # for smoke tests
}
TOKENS = {"Short": 16, "Usual": 67, "Long": 400}
BATCH_SIZES = 16, 64, 256, 1024  # 16 is comet-score's
QE_BRAIN = load_component(get_member_directory(BUILT_IN_MODELS["sau-ensemble"], 1), QEBrain)
_PIECES = QE_BRAIN.predictor.vocabulary.id_to_piece(list(range(4, 1_900)))
WORDS = [piece[1:] for piece in _PIECES if re.fullmatch("▁[a-z]+", piece)]


def build_random_regressor(config: EncoderConfig) -> Regressor:
    vocabulary = {word: i for i, word in enumerate(["<s>", "<pad>", "</s>", "<unk>", *WORDS])}
    tokenizer = Tokenizer(models.WordLevel(vocabulary, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0), False)
    settings = RegressorConfig(config, "attention_gate_add", [], 0.5, 0.1)
    model = Regressor(settings, tokenizer.to_str(), LabelScale())
    for table in model.network.encoder.tokens, model.network.encoder.positions:
        torch.nn.init.normal_(table)
    return model.eval()


def generate_pairs(count: int, tokens: int) -> Pairs:
    rng, side = random.Random(tokens), (tokens - 4) / 2
    lengths = (min(254, round(rng.uniform(0.6, 1.4) * side)) for _ in range(2 * count))
    texts = [" ".join(rng.choices(WORDS, k=length)) for length in lengths]
    return list(zip(texts[::2], texts[1::2], strict=True))


@torch.inference_mode()
def encode_with_transformers(
    encoder: Any, tokenizer: Tokenizer, batch_size: int, pairs: Pairs
) -> None:
    """Run `encoder` on sorted, padded batches, copying each result to the CPU as COMET does."""
    ids = sorted((encoding.ids for encoding in tokenizer.encode_batch_fast(pairs)), key=len)
    for start in range(0, len(ids), batch_size):
        rows = ids[start : start + batch_size]
        padded = np.ones((len(rows), len(rows[-1])), np.int64)
        for index, row in enumerate(rows):
            padded[index, : len(row)] = row
        batch = torch.from_numpy(padded).to(encoder.device)
        encoder(batch, batch != 1).last_hidden_state[:, 0, 0].cpu()


def save_and_reload(model: Model, directory: Path, device: torch.device) -> Model:
    """Only a model that was loaded from a directory caches its reduced-precision weights."""
    model.save(directory)
    return load_model(directory).to(device)


def measure_agreement(model: Model, pairs: Pairs) -> list[str]:
    fp32, fp16 = (
        [e.value for e in InferenceEngine(model, p).estimate_pairs(pairs)] for p in ("fp32", "fp16")
    )
    engine = InferenceEngine(model, "fp16")
    alone = [engine.estimate_pairs([pair])[0].value for pair in pairs[:50]]
    differences = (
        np.abs(np.subtract(fp32, fp16)).mean(),
        np.abs(np.subtract(alone, fp16[:50])).max(),
    )
    return [f"{np.corrcoef(fp32, fp16)[0, 1]:.4f}", *(f"{d:.0e}" for d in differences)]


def measure_encoder(
    name: str, device: torch.device, tokens: int, work_directory: Path
) -> Iterator[list[str]]:
    regressor = build_random_regressor(ENCODERS[name])
    encoder = convert_to_transformers(regressor.network.encoder, ENCODERS[name]).half().to(device)
    ensemble = save_and_reload(
        Ensemble([regressor, QE_BRAIN], [0.6, 0.4]), work_directory / name, device
    )
    assert isinstance(ensemble, Ensemble)
    plugin_models = {"Ours": ensemble.members[0], "Ours, with the built-in QE Brain": ensemble}
    scorers: dict[str, Any] = {
        k: InferenceEngine(m, "fp16").estimate_pairs for k, m in plugin_models.items()
    }
    for size in BATCH_SIZES:
        scorers[f"transformers, batch {size}"] = partial(
            encode_with_transformers, encoder, regressor.tokenizer, size
        )
    workloads = [generate_pairs(tokens // max(50, length), length) for length in TOKENS.values()]
    usual = workloads[1]
    for label, score in scorers.items():
        score(usual[:1024])
        rates = [f"{len(pairs) / time_call(score, pairs):,.0f}" for pairs in workloads]
        checks = (
            measure_agreement(plugin_models[label], usual[:1024])
            if label in plugin_models
            else [""] * 3
        )
        yield [name, label, f"{1000 * measure_latency(score, usual[:25]):.1f}", *rates, *checks]


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--device", type=torch.device, default="cuda")
    parser.add_argument("--encoders", nargs="+", choices=ENCODERS, default=["base", "large"])
    parser.add_argument("--tokens", type=int, default=1_500_000, help="in each workload")
    args = parser.parse_args()
    if args.device.type == "cuda":
        print(torch.cuda.get_device_name(args.device), f"torch {torch.__version__}\n", sep=", ")
    header = ["Encoder", "In fp16", "1 row, ms", *TOKENS, "Correlation", "Difference", "Alone"]
    with tempfile.TemporaryDirectory() as work_directory:
        tables = (
            measure_encoder(name, args.device, args.tokens, Path(work_directory))
            for name in args.encoders
        )
        print_table(header, chain.from_iterable(tables))


if __name__ == "__main__":
    main()
