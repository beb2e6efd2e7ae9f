"""Labels from post-edits, which may be in another file than the machine translation."""

import logging
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence

from comet_sauqe.errors import SauqeError
from comet_sauqe.io.formats.document import Document
from comet_sauqe.process_pool import map_in_processes
from comet_sauqe.segment import Segment
from comet_sauqe.text.segmentation import normalize_text
from comet_sauqe.text.tokenization import tokenize_pair

logger = logging.getLogger(__name__)


def join_post_edits(translated: Document, edited: Document) -> list[Segment]:
    """Return the segments of `translated`, each with the `pe` that has its id in `edited`.

    Segments that are skipped, unmatched or have a different source are omitted with a warning.

    Raises:
        SauqeError: If an id is repeated, or no segment has a post-edit.
    """
    originals, edits = (
        _index_by_id(translated.read_segments()),
        _index_by_id(edited.read_segments()),
    )
    joined, omitted = [], defaultdict(list)
    for key in originals | edits:
        original, edit = originals.get(key), edits.get(key)
        if original is None or edit is None:
            reason = f"only in {translated.input if original else edited.input}"
        elif original.skipped or edit.skipped not in (None, "approved"):
            reason = str(original.skipped or edit.skipped)
        elif normalize_text(original.src) != normalize_text(edit.src):
            reason = "with a source that has changed"
        else:
            language, post_edit = original.fields.get("language", ""), edit.fields.get("pe")
            fields = {"language": language, "pe": post_edit or edit.mt}
            joined.append(original._replace(fields=fields))
            continue
        omitted[reason].append(key)
    for reason, keys in omitted.items():
        examples = ", ".join(keys[:5]) + ", ..." * (len(keys) > 5)
        logger.warning("Left out %d units %s: %s", len(keys), reason, examples)
    if not joined:
        raise SauqeError(f"no unit of {translated.input} has a post-edit in {edited.input}")
    logger.info("Joined %d units of %s to their post-edits.", len(joined), translated.input)
    return joined


def _index_by_id(segments: Iterable[Segment]) -> dict[str, Segment]:
    """A segment without an id is keyed by its position."""
    by_id: dict[str, Segment] = {}
    for number, segment in enumerate(segments, 1):
        key = unicodedata.normalize("NFC", segment.id or f"#{number}")
        if by_id.setdefault(key, segment) is not segment:
            raise SauqeError(f"{segment.location}: the id {key} is also at {by_id[key].location}")
    return by_id


def compute_edit_rates(segments: Sequence[Segment]) -> list[float]:
    """Return the HTER of each segment against its `pe`, with Chinese counted in characters.

    Raises:
        SauqeError: If a segment has too many tokens to align.
    """
    return list(map_in_processes(_compute_edit_rate, segments))


def _compute_edit_rate(segment: Segment) -> float:
    from comet_sauqe.text.edits import check_alignable, compute_hter

    pair = tokenize_pair(segment.mt, segment.fields["pe"])
    check_alignable(max(pair, key=len), segment.location)
    return compute_hter(*pair)
