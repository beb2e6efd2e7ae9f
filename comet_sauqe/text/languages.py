"""Language codes."""

import re

from comet_sauqe.errors import SauqeError

_CHINESE_CODES = ("zh", "zho", "chi", "cmn", "ch", "cn")  # CCMT's file names use the last two


def parse_language_code(tag: str) -> str:
    """Return the language of a tag such as `en-GB` or `zh_Hans`, or raise `SauqeError`."""
    match = re.fullmatch(r"([a-z]{2,3})([-_]\w+)*", tag.lower())
    if not match:
        raise SauqeError(f"{tag!r} is not a language code such as en or zh")
    return "zh" if match[1] in _CHINESE_CODES else match[1]


def is_chinese(tag: str) -> bool:
    """Return whether the language tag `tag` denotes Chinese."""
    return parse_language_code(tag) == "zh"


def parse_language_pair(pair: str) -> tuple[str, str]:
    """Return the source and target language of a pair such as `zh-en`, or raise `SauqeError`."""
    match = re.fullmatch(r"([a-z]{2,3})-([a-z]{2,3})", pair.lower())
    if not match or parse_language_code(match[1]) == parse_language_code(match[2]):
        raise SauqeError(f"{pair!r} is not a language pair such as zh-en")
    return parse_language_code(match[1]), parse_language_code(match[2])
