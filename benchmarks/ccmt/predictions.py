"""Where the predictions on CCMT's dev sets are kept."""

from pathlib import Path

PAIRS = "en-zh", "zh-en"
SEEDS = 1, 2, 3


def get_prediction_path(pair: str, name: str) -> Path:
    return Path(__file__).parents[1] / "predictions/ccmt" / pair / f"{name}.dev.hter"
