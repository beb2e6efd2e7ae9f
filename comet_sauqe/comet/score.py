"""`comet-score` for this package's models: COMET's flags and output, with more JSON fields."""

import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import Any

from jsonargparse import Namespace

from comet_sauqe.comet.inputs import get_source_path, load_comet_model, read_systems
from comet_sauqe.comet.models import build_metadata
from comet_sauqe.estimate import Estimate
from comet_sauqe.inference.devices import select_devices
from comet_sauqe.io.atomic import write_lines
from comet_sauqe.segment import Segment


def run_score(flags: Namespace) -> None:
    """Score each translation file in `flags`, print the scores, and write any --to_json file."""
    lines_by_path = read_systems(flags)
    sources = lines_by_path[get_source_path(flags)]
    model = load_comet_model(flags.model, flags)
    if flags.enable_context:
        model.enable_context()

    # All systems are scored in one call, so that a translation that several share is scored once.
    names = [file.relative for file in flags.translations]
    segments = [
        Segment(src, mt)
        for name in names
        for src, mt in zip(sources, lines_by_path[Path(name)], strict=True)
    ]
    devices, progress = select_devices(flags.gpus), not flags.quiet
    records: Iterator[dict[str, Any]]
    if flags.to_json:
        estimates = model.score_segments(segments, devices, words=True, progress=progress)
        records = map(_build_record, segments, estimates)
    else:
        records = ({"COMET": score} for score in model.compute_scores(segments, devices, progress))
    systems: dict[str, list[Any]] = {name: list(islice(records, len(sources))) for name in names}

    if not flags.only_system:
        for index in range(len(sources)):
            for name, rows in systems.items():
                print(f"{name}\tSegment {index}\tscore: {rows[index]['COMET']:.4f}")
    for name, rows in systems.items():
        print(f"{name}\tscore: {fmean(row['COMET'] for row in rows):.4f}")
    if flags.to_json:
        write_lines(Path(flags.to_json), [json.dumps(systems, ensure_ascii=False, indent=4)])
        print(f"Predictions saved in: {flags.to_json}.")


def _build_record(segment: Segment, estimate: Estimate) -> dict[str, Any]:
    metadata = build_metadata(segment, estimate)
    metadata["errors"] = metadata.pop("error_spans")  # COMET's name for them in JSON
    fields = {key: value for key, value in metadata.items() if value is not None}
    return {"src": segment.src, "mt": segment.mt, "COMET": estimate.score, **fields}
