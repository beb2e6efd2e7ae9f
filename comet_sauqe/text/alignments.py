"""Word alignments, written as `0-0 1-2 ...` (source index, then target index)."""

import re

from comet_sauqe.errors import SauqeError


def parse_links(
    line: str, source_length: int, target_length: int, location: str
) -> list[tuple[int, int]]:
    """Return the (source index, target index) links of `line`.

    Raises:
        SauqeError: If a link is malformed or out of range. The message starts with `location`.
    """
    links = []
    for link in line.split():
        indices = re.fullmatch(r"(\d{1,9})-(\d{1,9})", link)
        if not indices:
            raise SauqeError(f"{location}: {link[:40]!r} is not a link such as 3-4")
        source, target = int(indices[1]), int(indices[2])
        if source >= source_length or target >= target_length:
            raise SauqeError(
                f"{location}: {link} is outside {source_length} source "
                f"and {target_length} target tokens"
            )
        links.append((source, target))
    return links
