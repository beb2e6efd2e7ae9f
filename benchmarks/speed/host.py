"""Print the cost of everything but the network, which limits the throughput on a GPU.

The regressor's network is replaced by a constant, and batches have the size that a GPU gets. Times
are processor time on one core. The tokenizer is listed apart, because it releases Python's lock
and uses every core.
"""

import os
import time
from argparse import ArgumentParser
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor

from benchmarks.markdown import print_table
from benchmarks.speed.workloads import Pairs, read_pairs
from comet_sauqe.comet.patches.overrides import override_attribute
from comet_sauqe.inference.engine import InferenceEngine
from comet_sauqe.models.batching import TOKENS_PER_BATCH
from comet_sauqe.models.registry import load_component
from comet_sauqe.models.regressor import Regressor
from comet_sauqe.nn.packing import Packing
from comet_sauqe.segment import Segment

Heads = dict[str, Tensor]


class TimedTokenizer:
    """Adds up the processor time of `tokenizer`'s methods."""

    def __init__(self, tokenizer: object) -> None:
        self.tokenizer, self.seconds = tokenizer, 0.0

    def __getattr__(self, name: str) -> Callable[..., object]:
        def call_method(*args: object, **kwargs: object) -> object:
            start = time.thread_time()
            result = getattr(self.tokenizer, name)(*args, **kwargs)
            self.seconds += time.thread_time() - start
            return result

        return call_method


def measure_call(model: Regressor, function: Callable[[], object]) -> tuple[float, float]:
    """Return the processor seconds of a call outside the tokenizer, and those in it."""
    tokenizer, start = TimedTokenizer(model.tokenizer), time.process_time()
    with override_attribute(model, "tokenizer", tokenizer):
        function()
    return time.process_time() - start - tokenizer.seconds, tokenizer.seconds


def measure_host_costs(model: Regressor, pairs: Pairs, round_count: int) -> list[list[str]]:
    """Return a row of the table for each kind of call."""

    def return_constants(ids: Tensor, packing: Packing) -> tuple[Tensor, Heads, Heads]:
        values, logits = torch.zeros(len(packing.lengths)), torch.zeros(len(ids))
        config = model.config
        return values, dict.fromkeys(config.tags, logits), dict.fromkeys(config.extras, values)

    engine, segments = InferenceEngine(model, "fp32"), [Segment(*pair) for pair in pairs]
    calls = {
        "Scores": lambda: engine.estimate_pairs(pairs),
        "Scores and rule checks": lambda: engine.score(segments),
        "Scores, rule checks and word tags": lambda: engine.score(segments, words=True),
    }
    rows = []
    with override_attribute(model.network, "forward", return_constants):
        for name, call in calls.items():
            own, tokenizer = min(measure_call(model, call) for _ in range(round_count))
            costs = (f"{1e6 * seconds / len(pairs):.0f}" for seconds in (own, tokenizer))
            rows.append([name, *costs, f"{len(pairs) / own:,.0f}"])
    return rows


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a directory with mlqe-pe/train/*.tar.gz")
    parser.add_argument("--model", default="sau-base", help="a regressor")
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    torch.set_num_threads(1)
    TOKENS_PER_BATCH["cpu"] = TOKENS_PER_BATCH["cuda"]
    files = (args.data / f"mlqe-pe/train/{pair}-train.tar.gz" for pair in ("en-de", "en-zh"))
    pairs = list(dict.fromkeys(read_pairs(*files)))
    rows = measure_host_costs(load_component(args.model, Regressor), pairs, args.rounds)
    header = ["Python, µs a pair", "Tokenizer, µs a pair", "Pairs a second that Python allows"]
    print_table([f"{len(pairs):,} pairs", *header], rows)


if __name__ == "__main__":
    main()
