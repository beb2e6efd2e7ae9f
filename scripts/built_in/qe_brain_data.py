"""Write the training data of the built-in QE Brain.

Usage: python -m scripts.built_in.qe_brain_data DATA OUTPUT

The estimator and the predictor get different rows, since a predictor's features are too good on
text that it was trained on.
"""

import sys
from pathlib import Path

from comet_sauqe.data.examples import Example, write_examples
from comet_sauqe.io.atomic import write_lines
from comet_sauqe.io.lines import read_aligned
from scripts.built_in import sources
from scripts.built_in.data import OPEN_CORPORA, PartWriter, write_shared_inputs

ESTIMATOR_ROWS = 2000  # of each MLQE-PE pair; the post-edits of the rest train the predictor


def main(data: Path, output: Path) -> None:
    write_shared_inputs(data, output)
    writer, parallel = PartWriter(data, output, "teacher"), []
    for name in OPEN_CORPORA:
        files = (data / "parallel" / "open" / f"{name}.{side}.gz" for side in ("en", "zh"))
        for en, zh in zip(*read_aligned(*files), strict=True):
            parallel += [(en, zh), (zh, en)]
    english_lines = sources.read_ntrex_lines(data, "eng")[: sources.NTREX_TRAINING_LINES]
    for name in sources.LOCALES:
        for en, other in zip(english_lines, sources.read_ntrex_lines(data, name), strict=False):
            parallel += [(en, other), (other, en)]
    examples: list[Example] = []
    for pair in sources.MLQE_PAIRS:
        forms = [f for f in sources.read_mlqe_forms(data, pair) if writer.is_allowed(f[0].src)]
        examples += [tokenized for tokenized, _ in forms[:ESTIMATOR_ROWS]]
        parallel += [(raw.src, raw.pe or "") for _, raw in forms[ESTIMATOR_ROWS:]]
    write_lines(output / "parallel.src", (source for source, _ in parallel))
    write_lines(output / "parallel.tgt", (target for _, target in parallel))
    write_examples(output / "estimator.jsonl", examples)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
