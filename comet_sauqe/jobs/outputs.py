"""The output of `sauqe score`: the results alone, or a copy of the input with result columns."""

import os
from pathlib import Path
from typing import Any

from comet_sauqe.errors import SauqeError
from comet_sauqe.io.atomic import open_output
from comet_sauqe.io.formats.document import Document
from comet_sauqe.io.formats.registry import detect_format, get_suffix
from comet_sauqe.io.results import build_json_object, encode_json_line
from comet_sauqe.jobs.highlighting import highlight_estimate
from comet_sauqe.jobs.job import Job


def has_input_format(output: Path, document: Document) -> bool:
    """Return whether the name `output` denotes the format of `document`."""
    has_same_suffix = get_suffix(output) == get_suffix(document.input.path) != ""
    is_json_array = get_suffix(output) == ".json" and document.format == "json"
    return has_same_suffix or is_json_array or detect_format(output) == document.format


def write_scores(job: Job, output_format: str | None) -> None:
    """Run `job` and write its output.

    Args:
        job: It has one output, or none for standard output.
        output_format: "jsonl", "hter" or "text". With None, an output that is named like the input
            is a scored copy, and any other is JSON Lines.

    Raises:
        SauqeError: If the output's name denotes a format that it would not have.
    """
    document, output = job.document, job.outputs[0] if job.outputs else None
    is_copy = bool(
        output
        and not output_format
        and document.format != "lines"
        and has_input_format(output, document)
    )
    if output and not is_copy and detect_format(output) not in (None, "jsonl"):
        raise SauqeError(
            f"{output} is named as {detect_format(output)}, but would hold "
            f"{output_format or 'jsonl'}. Name it .jsonl, or like an input file to get a copy of "
            "that with the scores added."
        )
    with job.open_results() as read_results, open_output(output) as stream:
        if is_copy:
            document.write([stream], read_results(), job.session.get_result_columns())
            return
        use_color = (
            stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        )
        for (segment, _), estimate in read_results():
            if not (segment and estimate):
                continue
            if output_format == "text":
                line = highlight_estimate(segment, estimate, use_color)
                stream.write(f"{line}\n".encode(errors="replace"))
            else:
                stream.write(
                    format_result_line(build_json_object(segment, estimate), output_format)
                )
            if output is None:
                stream.flush()


def format_result_line(fields: dict[str, Any], output_format: str | None) -> bytes:
    """Return `fields` as a JSON line or, if `output_format` is "hter", that field alone."""
    if output_format == "hter":
        return b"\n" if fields["hter"] is None else b"%.6f\n" % fields["hter"]
    return encode_json_line(fields)
