"""The length check: an empty translation, or one that exceeds the limit that its file states."""

from comet_sauqe.checks.pair import CheckInput, build_finding
from comet_sauqe.errors import SauqeError
from comet_sauqe.estimate import Finding

CHECK = "length"


def check_length(pair: CheckInput, max_length: str, location: str) -> list[Finding]:
    """Return a finding if `pair.mt` is empty or has more than `max_length` characters.

    Raises:
        SauqeError: If `max_length` is neither empty nor a whole number. It names `location`.
    """
    if not pair.mt.strip() and pair.src.strip():
        return [build_finding(CHECK, pair, "src", (0, len(pair.src)), "the translation is empty")]
    if not (digits := max_length.strip()):
        return []
    if not digits.isdecimal() or len(digits) > 18:
        raise SauqeError(f"{location}: max_length is {max_length[:40]!r}, not a whole number")
    if len(pair.mt) <= (limit := int(digits)):
        return []
    message = f"the translation has {len(pair.mt):,} characters, and the limit is {limit:,}"
    return [build_finding(CHECK, pair, "mt", (limit, len(pair.mt)), message)]
