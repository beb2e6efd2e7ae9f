"""Serializing estimates: as JSON objects, and as the cells that are added to a user's file."""

import hashlib
import json
import unicodedata
from collections.abc import Sequence
from typing import Any, NamedTuple

from comet_sauqe.estimate import Estimate
from comet_sauqe.segment import Segment
from comet_sauqe.text.tags import TAG_KINDS, WORDS

# The prefix distinguishes these columns from any labels in the same file.
RESULT_COLUMNS = tuple(
    f"sauqe_{name}"
    for name in (
        "score",
        "hter",
        "mqm",
        "p_critical",
        "interval",
        "skip_review",
        "flag",
        "findings",
        "words",
        "digest",
    )
)
NUMERIC_RESULT_COLUMNS = "sauqe_score", "sauqe_hter", "sauqe_mqm", "sauqe_p_critical"


class ResultColumns(NamedTuple):
    """The columns and the signature to add to a copy. A filtered copy has neither."""

    names: Sequence[str] = ()  # a subset of RESULT_COLUMNS
    signature: str = ""


def compute_text_digest(segment: Segment) -> str:
    """Return a short digest of the source and translation, by which later edits are detected.

    It ignores Unicode composition and the kind and amount of whitespace, which editors change on
    saving. It starts with a letter, so that a spreadsheet does not convert it to a number.
    """
    text = "\n".join(" ".join(side.split()) for side in (segment.src, segment.mt))
    content = unicodedata.normalize("NFC", text).encode(errors="surrogatepass")
    return "x" + hashlib.sha256(content).hexdigest()[:10]


def build_json_object(segment: Segment, estimate: Estimate) -> dict[str, Any]:
    """Return the object that `sauqe score --format jsonl` writes for `segment`."""
    fields: dict[str, Any] = {} if segment.id is None else {"id": segment.id}
    if estimate.skipped:
        fields |= {"score": None, "hter": None, "skipped": estimate.skipped}
    else:
        fields |= {"score": estimate.score, "hter": estimate.hter}
    if estimate.mqm is not None:
        fields["mqm"] = estimate.mqm
    if estimate.p_critical is not None:
        fields["p_critical"] = estimate.p_critical
    fields["findings"] = list(map(vars, estimate.findings))
    if estimate.flag:
        fields["flag"] = estimate.flag
    if estimate.interval:
        fields |= {"interval": list(estimate.interval), "calibrated": estimate.calibrated}
    if estimate.skip_review is not None:
        fields["skip_review"] = estimate.skip_review
    if estimate.words is not None and segment.id is not None:
        # The offsets index the text without its inline tags, which the file does not show.
        fields |= {"src": segment.src, "mt": segment.mt}
    for kind in TAG_KINDS:
        if (words := getattr(estimate, kind)) is not None:
            fields[kind] = [{k: v for k, v in vars(w).items() if v is not None} for w in words]
    if not estimate.skipped:
        fields["digest"] = compute_text_digest(segment)
    return fields


def encode_json_line(fields: dict[str, Any]) -> bytes:
    """Return `fields` as one line of UTF-8 JSON."""
    return json.dumps(fields, ensure_ascii=False).encode(errors="backslashreplace") + b"\n"


def flatten_estimate(
    estimate: Estimate | None, segment: Segment | None = None
) -> dict[str, float | str]:
    """Return the cell for each of RESULT_COLUMNS, omitting those that would be empty.

    `sauqe_digest` is present only if the scored `segment` is given.
    """
    if estimate is None:
        return {}
    numbers = {
        "score": None if estimate.skipped else estimate.score,
        "hter": estimate.hter,
        "mqm": estimate.mqm,
        "p_critical": estimate.p_critical,
    }
    texts = {
        # A provisional interval is not passed on to the recipient of the file.
        "interval": estimate.calibrated and "{:.3f} to {:.3f}".format(*estimate.interval or ()),
        "skip_review": {True: "yes", False: "no", None: ""}[estimate.skip_review],
        "flag": estimate.flag,
        "findings": "; ".join(f"{f.check}: {f.message}" for f in estimate.findings),
        "words": " ".join(f"{w.text}[{w.start}:{w.end}]" for w in estimate.list_bad_words(WORDS)),
        "digest": compute_text_digest(segment) if segment and not estimate.skipped else "",
    }
    return {
        **{f"sauqe_{name}": round(n, 6) for name, n in numbers.items() if n is not None},
        **{f"sauqe_{name}": text for name, text in texts.items() if text},
    }


def format_cell(value: float | str) -> str:
    """Return a value of `flatten_estimate` as text."""
    return value if isinstance(value, str) else f"{value:.6f}"
