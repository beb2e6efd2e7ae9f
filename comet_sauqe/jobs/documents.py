"""Document-level scores, from a segment-level model or a document-level one."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from comet_sauqe.errors import SauqeError
from comet_sauqe.io.atomic import open_output
from comet_sauqe.io.formats.document import ScoredRecords
from comet_sauqe.io.lines import check_line_counts, read_document_ids
from comet_sauqe.jobs.job import Job
from comet_sauqe.jobs.outputs import format_result_line
from comet_sauqe.storage.names import read_hparams, require_model
from comet_sauqe.text.segmentation import find_words

logger = logging.getLogger(__name__)


@dataclass
class _DocumentTotals:
    segment_count: int = 0
    word_count: float = 0.0
    weighted_score: float = 0.0
    mqm: float = 0.0


def write_document_scores(job: Job, ids_path: Path, output_format: str | None) -> None:
    """Write one result for each document, with a null score if all its segments were skipped.

    Args:
        job: It has one output, or none for standard output.
        ids_path: A file with the document id of each segment.
        output_format: "hter", or otherwise JSON Lines.

    Raises:
        SauqeError: If the numbers of ids and of segments differ.
    """
    ids = read_document_ids(ids_path, job.document.options.encoding)
    for file in job.document.inputs:
        file.spool_pipe()
    segment_count = sum(1 for _ in job.document.read_segments())
    check_line_counts([(ids_path, len(ids)), (job.document.input, segment_count)])

    def write_results(results: Iterable[dict[str, Any]]) -> None:
        with open_output(job.outputs[0] if job.outputs else None) as stream:
            stream.writelines(format_result_line(result, output_format) for result in results)

    if read_hparams(require_model(job.session.model_name)).get("level") == "document":
        write_results(_run_document_model(job, ids))
        return
    with job.open_results() as read_results:
        write_results(average_by_document(read_results(), ids))


def average_by_document(rows: ScoredRecords, ids: list[str]) -> Iterator[dict[str, Any]]:
    """Yield the mean estimate of each document, given the document id of each segment.

    HTER is edits per word, so it and the score are weighted by length. MQM is a penalty per
    segment, so its mean is unweighted.
    """
    totals = {name: _DocumentTotals() for name in dict.fromkeys(ids)}
    has_hter = has_mqm = False
    pairs = ((record.segment, estimate) for record, estimate in rows if record.segment and estimate)
    for (segment, estimate), name in zip(pairs, ids, strict=True):
        if not estimate.skipped:
            word_count = len(find_words(segment.mt) or find_words(segment.src)) or 1e-9
            total = totals[name]
            total.segment_count += 1
            total.word_count += word_count
            total.weighted_score += word_count * estimate.score
            total.mqm += estimate.mqm or 0.0
            has_hter, has_mqm = estimate.hter is not None, has_mqm or estimate.mqm is not None
    for name, total in totals.items():
        count = total.segment_count
        score = total.weighted_score / total.word_count if count else None
        hter = 1 - score if has_hter and score is not None else None
        mqm = {"mqm": total.mqm / count if count else None} if has_mqm else {}
        yield {"document": name, "segments": count, "score": score, "hter": hter, **mqm}


def _run_document_model(job: Job, ids: list[str]) -> Iterator[dict[str, Any]]:
    from comet_sauqe.inference.devices import select_devices
    from comet_sauqe.inference.quest import QuestPipeline
    from comet_sauqe.models.quest import QuestModel
    from comet_sauqe.models.registry import load_model
    from comet_sauqe.quest.texts import DOCUMENTS, Texts

    session = job.session
    model = load_model(session.model_name).to(select_devices(session.gpus)[0])
    assert isinstance(model, QuestModel)
    if model.estimator.classes or (session.needs_hter and model.labels.kind != "hter"):
        raise SauqeError(f"{session.model_name} does not predict that; use `sauqe quest predict`")
    pipeline = QuestPipeline(model, session.precision)
    logger.info(model.format_signature(session.model_name, pipeline.precision))
    segments = zip(job.document.read_segments(), ids, strict=True)
    rows = [((segment.src, segment.mt), name) for segment, name in segments if not segment.skipped]
    texts = Texts.from_pairs([pair for pair, _ in rows]).copy_with_extra(
        DOCUMENTS, [name for _, name in rows]
    )
    segment_counts = Counter(name for _, name in rows)
    values = dict(zip(segment_counts, pipeline.predict(texts) if rows else (), strict=True))
    for name in dict.fromkeys(ids):
        value = values.get(name)
        score = None if value is None else model.labels.convert_to_score(value)
        hter = value if model.labels.kind == "hter" else None
        yield {"document": name, "segments": segment_counts[name], "score": score, "hter": hter}
