"""A training run's directory: its best model so far, and the state that it resumes from."""

import hashlib
import logging
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import Any

import yaml

from comet_sauqe.errors import SauqeError
from comet_sauqe.io.atomic import remove_stale_temporaries, write_lines
from comet_sauqe.models.base import Model
from comet_sauqe.storage.names import HPARAMS_FILE, read_hparams
from comet_sauqe.training.data import TrainingData
from comet_sauqe.training.validation import ValidationResult

logger = logging.getLogger(__name__)

COLLAPSE_WARNING = (
    f"\n{'!' * 79}\nTHE PREDICTIONS HAVE COLLAPSED: the model gives every dev row the same score."
    "\nAt the very start of training this can pass. If it lasts, lower the learning rate,\n"
    f"lengthen the warm-up or train for more steps.\n{'!' * 79}"
)


class TrainingRun:
    """A new run in `directory`, or the one that is already there.

    Raises:
        SauqeError: If `directory` holds a run with other `settings` or `data`, or another model.
    """

    def __init__(self, directory: Path, settings: dict[str, Any], data: TrainingData) -> None:
        self.directory = directory
        self.model_directory = directory / "model"
        self.resume_file = directory / "resume.ckpt"
        self._record_file = directory / "sauqe-run.yaml"
        self._settings = {**settings, "data": _compute_data_digest(data)}
        self.is_finished = False
        if self.model_directory.exists() or self.resume_file.exists():
            self._check_same_run()

    def _check_same_run(self) -> None:
        advice = "Give another --output, or delete that directory to start again."
        if not self._record_file.is_file():
            raise SauqeError(f"{self.directory} holds a model from elsewhere. {advice}")
        record = yaml.safe_load(self._record_file.read_bytes())
        earlier, current = record["settings"], self._settings
        for key in {**earlier, **current}:
            if earlier.get(key) != current.get(key):
                change = f"{key} was {earlier.get(key)} and is now {current.get(key)}"
                raise SauqeError(f"{self.directory} holds another run: {change}. {advice}")
        self.is_finished = record["finished"] and self.model_directory.exists()

    def mark_started(self) -> None:
        """Record the settings, and remove what an interrupted save left behind."""
        remove_stale_temporaries(self.model_directory)
        self._write_record(is_finished=False)

    def mark_finished(self) -> None:
        """Record that the run is complete, and delete the state to resume from."""
        self._write_record(is_finished=True)
        self.resume_file.unlink(missing_ok=True)

    def _write_record(self, is_finished: bool) -> None:
        record = {"finished": is_finished, "settings": self._settings}
        write_lines(self._record_file, [yaml.safe_dump(record, sort_keys=False).rstrip()])

    def read_best_result(self) -> ValidationResult | None:
        """Return the result of the model on disk, which may be newer than the resumed state."""
        if not (self.model_directory / HPARAMS_FILE).is_file():
            return None
        return ValidationResult(**read_hparams(self.model_directory)["provenance"]["dev"])

    def save_if_best(self, model: Model, result: ValidationResult, step: int) -> None:
        """Log the validation `result` at `step`, and save `model` if it is the best so far."""
        best = self.read_best_result()
        is_best = best is None or _get_ranking_key(result) > _get_ranking_key(best)
        logger.info("Step %d: dev Pearson %.4f%s", step, result.pearson, ", kept" * is_best)
        if result.collapsed:
            logger.warning(COLLAPSE_WARNING)
        if is_best:
            model.thresholds = result.thresholds
            model.provenance = {"step": step, "dev": asdict(result)}
            model.save(self.model_directory)


def _get_ranking_key(result: ValidationResult) -> tuple[bool, float]:
    return not result.collapsed, result.pearson


def _compute_data_digest(data: TrainingData) -> str:
    digest = hashlib.sha256()
    for row in chain(data.train, *(corpus.rows for corpus in data.validation)):
        tags = {kind: labels.bad for kind, labels in row.tags.items()}
        digest.update(ascii((row.src, row.mt, row.label, row.pe, tags, row.extras)).encode())
    return digest.hexdigest()[:12]
