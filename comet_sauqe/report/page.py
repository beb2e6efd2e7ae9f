"""Rendering the report as one offline HTML file. page.js lists the segments in the browser."""

import hashlib
import io
from base64 import b64encode
from collections import Counter
from collections.abc import Sequence
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from comet_sauqe.estimate import Word
from comet_sauqe.report.effort import EffortSummary, group_entries
from comet_sauqe.report.entries import ReportEntry
from comet_sauqe.report.inputs import ReportData
from comet_sauqe.report.scale import ReportScale
from comet_sauqe.report.systems import SegmentComparison, compare_systems
from comet_sauqe.text.segmentation import compute_chinese_ratio
from comet_sauqe.text.tags import TAG_KINDS

_ASSET_DIRECTORY = Path(__file__).parent


class _DocumentRow(NamedTuple):
    name: str
    systems: dict[str, EffortSummary]  # those with a scored segment in the document
    best: float  # of the systems' means
    spread: float  # between the best and the worst of them


def render_page(data: ReportData, signature: str) -> str:
    """Return the HTML of the report on `data`, with `signature` in its footer."""
    entries, scale = data.entries, data.scale
    style, script = (
        (_ASSET_DIRECTORY / f"page.{suffix}").read_text("utf-8") for suffix in ("css", "js")
    )
    total, systems = EffortSummary(entries, scale), _summarize_systems(entries, scale)
    comparisons = compare_systems(entries, scale) if len(systems) > 1 else {}
    estimates = [entry.estimate for entry in total.scored]
    is_provisional = not all(estimate.calibrated for estimate in estimates)
    environment = Environment(
        loader=FileSystemLoader(_ASSET_DIRECTORY),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    return environment.get_template("page.html").render(
        style=style,
        script=script,
        script_hash=b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        files=list(dict.fromkeys(entry.file for entry in entries)),
        signature=signature,
        scale=scale,
        total=total,
        systems=systems,
        wins=Counter(entries[i].system for i, c in comparisons.items() if c.is_win),
        tie_count=len({c.group for c in comparisons.values() if c.is_tie}),
        documents=_summarize_documents(total.scored, scale, len(systems) > 1),
        document_names=list(filter(None, dict.fromkeys(entry.document for entry in entries))),
        evaluation=_evaluate_predictions(total.scored, scale),
        skip_threshold=data.skip_threshold,
        rescored_count=data.rescored_count,
        is_provisional=is_provisional,
        has_chinese=any(compute_chinese_ratio(entry.segment.src) for entry in entries),
        has_severity=any(word.severity for e in estimates for word in e.words or ()),
        present={
            name: any(getattr(estimate, name) is not None for estimate in estimates)
            for name in ("interval", "skip_review", "mqm", "p_critical", "words", "gaps")
        },
        data={
            "provisional": is_provisional,
            "scaleName": scale.name,
            "higherIsBetter": scale.higher_is_better,
            "decimals": scale.decimals,
            "bands": scale.band_names,
            "segments": [
                _encode_entry(e, scale, comparisons.get(i)) for i, e in enumerate(entries)
            ],
        },
    )


def _summarize_systems(
    entries: Sequence[ReportEntry], scale: ReportScale
) -> dict[str, EffortSummary]:
    groups = group_entries(entries, attrgetter("system"))
    return {name: EffortSummary(group, scale) for name, group in groups.items()}


def _summarize_documents(
    scored: Sequence[ReportEntry], scale: ReportScale, by_spread: bool
) -> list[_DocumentRow]:
    """Return the documents with the largest spread first if `by_spread`, else the worst first."""
    rows = []
    for name, entries in group_entries(scored, attrgetter("document")).items():
        systems = _summarize_systems(entries, scale)
        means = [summary.mean or 0.0 for summary in systems.values()]
        best = min(means, key=scale.to_cost)
        rows.append(_DocumentRow(name, systems, best, max(means) - min(means)))
    return sorted(rows, key=lambda row: -(row.spread if by_spread else scale.to_cost(row.best)))


def _encode_entry(
    entry: ReportEntry, scale: ReportScale, comparison: SegmentComparison | None
) -> list[Any]:
    """Return the values of FIELDS in page.js."""
    segment, estimate = entry.segment, entry.estimate
    value = None if estimate.skipped else entry.value
    return [
        *(entry.file, entry.unit, entry.system, entry.document, segment.src, segment.mt),
        *(
            entry.word_count,
            _round_number(value),
            value if value is None else scale.find_band(value),
        ),
        estimate.interval and [round(bound, 3) for bound in estimate.interval],
        *(_round_number(estimate.mqm), _round_number(estimate.p_critical)),
        *(estimate.skip_review, estimate.skipped, estimate.flag),
        [[f.check, f.message, f.side, f.start, f.end] for f in estimate.findings],
        *(list(map(_encode_word, estimate.list_bad_words(kind))) for kind in TAG_KINDS),
        *(comparison[:3] if comparison else ()),
    ]


def _round_number(value: float | None) -> float | None:
    return None if value is None else round(value, 6)


def _encode_word(word: Word) -> list[Any]:
    return [word.start, word.end, *filter(None, [word.severity])]


def _evaluate_predictions(
    scored: Sequence[ReportEntry], scale: ReportScale
) -> dict[str, Any] | None:
    """Return the metrics and the scatter plot, or None if fewer than two entries have labels."""
    entries = [entry for entry in scored if entry.label is not None]
    if len(entries) < 2:
        return None
    from comet_sauqe.data.predictions import Series
    from comet_sauqe.evaluation.comparison import Comparison, format_metric_cells

    quantity = scale.name.lower()
    predicted = Series("Predictions", {quantity: [entry.value for entry in entries]})
    gold = Series("", {quantity: [entry.label or 0.0 for entry in entries]})
    comparison = Comparison.from_series([predicted], gold, quantity)
    sources = [entry.segment.src or index for index, entry in enumerate(entries)]
    # With many rows the intervals are narrow and each resample is slow, so fewer are drawn.
    resample_count = min(1000, max(100, 5_000_000 // len(entries)))
    image = io.BytesIO()
    comparison.build_figure().savefig(image, format="png", dpi=110)
    return {
        "row_count": len(entries),
        "metrics": format_metric_cells(comparison.build_report(sources, resample_count, seed=1)),
        "plot": b64encode(image.getvalue()).decode(),
    }
