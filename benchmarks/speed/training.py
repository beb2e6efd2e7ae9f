"""Print fine-tuning speed on XLM-R base and that of two baselines: training.py QE_DATA.

Each command runs for one epoch. The time from its first optimizer step to its last excludes
start-up, validation and saving.
"""

import csv
import json
import sys
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from benchmarks.markdown import print_table
from benchmarks.speed.processes import BIN_DIRECTORY, ROOT, STOCK_PREFIX, Cost, time_command
from comet_sauqe.data.examples import Example
from comet_sauqe.data.qe_data import read_corpus

BATCH_SIZE = 16

Train = Callable[[Path, Path, Path], Cost]  # training rows, dev rows, an output path


def run_with_step_timer(output: Path, *command: object, prefix: Sequence[str] = ()) -> Cost:
    """Run a Python script, and write the times of its optimizer steps beside `output`."""
    timer = BIN_DIRECTORY / "python", "-m", "benchmarks.speed.step_timer"
    return time_command(*prefix, *timer, output.with_suffix(".steps"), *command)


def build_plugin_trainer(config: str) -> Train:
    return lambda train, dev, output: run_with_step_timer(
        output,
        *(BIN_DIRECTORY / "comet-train", "--cfg", ROOT / "configs" / config, "--output", output),
        *("--sau.train_data", train, "--sau.validation_data", dev),
        *("--trainer.max_epochs=1", "--trainer.val_check_interval=1.0"),
    )


def train_plain_loop(train: Path, dev: Path, output: Path) -> Cost:
    script = ROOT / "benchmarks/speed/plain_loop.py"
    return run_with_step_timer(output, script, train, dev, 1, output)


def train_stock_comet(train: Path, dev: Path, output: Path) -> Cost:
    """Train `UnifiedMetric` at COMET's default precision, with the encoder never frozen."""
    model = {
        "pretrained_model": "FacebookAI/xlm-roberta-base",
        "input_segments": ["mt", "src"],
        "nr_frozen_epochs": 0,
        "batch_size": BATCH_SIZE,
        "train_data": [str(train)],
        "validation_data": [str(dev)],
    }
    trainer = {"max_epochs": 1, "accelerator": "cpu", "default_root_dir": str(output)}
    sections = {
        "unified_metric": ("comet.models.UnifiedMetric", model),
        "trainer": ("pytorch_lightning.Trainer", trainer),
        "early_stopping": ("pytorch_lightning.callbacks.EarlyStopping", {"monitor": "val_pearson"}),
        "model_checkpoint": ("pytorch_lightning.callbacks.ModelCheckpoint", {}),
    }
    config = output.with_suffix(".yaml")
    config.write_text(
        json.dumps(
            {key: {"class_path": c, "init_args": args} for key, (c, args) in sections.items()}
        )
    )
    command = BIN_DIRECTORY / "comet-train", "--cfg", config
    return run_with_step_timer(output, *command, prefix=STOCK_PREFIX)


def write_csv(path: Path, rows: Sequence[Example], label: str) -> Path:
    with path.open("w", encoding="utf-8", newline="") as stream:
        records = ((row.src, row.mt, row.pe, row.label) for row in rows)
        csv.writer(stream).writerows([("src", "mt", "pe", label), *records])
    return path


def measure_training(
    name: str, train: Train, batch_count: int, rows: Sequence[Example]
) -> list[str]:
    count = BATCH_SIZE * (1 + batch_count)
    with tempfile.TemporaryDirectory() as directory:
        write = partial(write_csv, label="score" if train is train_stock_comet else "hter")
        dev = write(Path(directory, "dev.csv"), rows[1 :: len(rows) // BATCH_SIZE][:BATCH_SIZE])
        subset = write(Path(directory, "train.csv"), rows[:: len(rows) // count][:count])
        cost = train(subset, dev, Path(directory, "run"))
        first, *others = map(float, Path(directory, "run.steps").read_text().split())
    assert len(others) == batch_count, f"{name} made {1 + len(others)} steps"
    rate = BATCH_SIZE * batch_count / (others[-1] - first)
    return [name, str(BATCH_SIZE * batch_count), f"{rate:.1f}", f"{cost.gigabytes:.1f}"]


def main(data: Path) -> None:
    rows = read_corpus(data, "train").rows
    trainers = [
        ("Stock `comet-train`", train_stock_comet, 10),
        ("A plain loop", train_plain_loop, 24),
        ("`sau-quick.yaml`", build_plugin_trainer("sau-quick.yaml"), 24),
        ("`sau-adapters.yaml`", build_plugin_trainer("sau-adapters.yaml"), 24),
    ]
    header = ["Training", "Pairs timed", "Pairs a second", "Peak GB"]
    print_table(header, (measure_training(*trainer, rows) for trainer in trainers))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
