"""Edits that change the meaning of English text and keep it fluent.

Editing the English side of a pair gives a mistranslation to or from any other language, with no
tools for that language. Each function returns its text unchanged if the edit does not apply.
"""

import random
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path

import regex

from comet_sauqe.io.lines import read_lines

_UNITS = (
    "minute hour day week month year decade century",
    "seconds minutes hours days weeks months years decades centuries",
    "mile kilometre metre inch",
    "miles kilometres metres feet inches yards",
    "miles kilometers meters centimeters",
    "km cm mm",
    "kg mg ml",
    "kb mb gb",
    "grams kilograms tonnes ounces",
    "acres hectares",
    "litres gallons",
    "dollar euro",
    "dollars euros pounds yuan yen rupees",
    "$ € £ ¥",
)
_TOKEN = regex.compile(r"\p{L}+|\p{Sc}")
_NAME = regex.compile(r"(?<=[\p{Ll},] )\p{Lu}\p{Ll}{2,}\b")  # capitalized within a sentence
_NOUN = regex.compile(r"(?<=\b(?:[Tt]he|[Aa]n?|his|her|their|its) )\p{Ll}{4,}\b")
_AUXILIARY = r"is|are|was|were|has|have|had|could|would|should|must|does|did|do"
_NEGATION = regex.compile(
    rf" (?:not|never)\b(?! only)|(?<=\b(?i:{_AUXILIARY})) ?n['’]t\b|(?<=\b[Cc]an)(?:not| ?['’]t)\b"
)
_NEGATABLE = regex.compile(
    r"\b(?:is|are|was|were|will|can|could|would|should|must|(?:has|have|had)(?= been| \w+ed\b))\b"
    r"(?! not| never| no\b| ?n?['’]t)"
)


def _index_groups(lines: Iterable[str]) -> dict[str, list[str]]:
    alternatives: dict[str, list[str]] = defaultdict(list)
    for words in map(str.split, lines):
        for word in words:
            alternatives[word.lower()] += [other for other in words if other != word]
    return dict(alternatives)


@cache
def _load_contrasts() -> dict[str, list[str]]:
    lines = read_lines(Path(__file__).with_name("contrasts.txt"))
    return _index_groups(line for line in lines if not line.startswith("#"))


_UNIT_ALTERNATIVES = _index_groups(_UNITS)


def _replace_token(text: str, alternatives: Mapping[str, Sequence[str]], rng: random.Random) -> str:
    matches = [match for match in _TOKEN.finditer(text) if match[0].lower() in alternatives]
    if not matches:
        return text
    match = rng.choice(matches)
    word = rng.choice(alternatives[match[0].lower()])
    word = word.capitalize() if match[0][0].isupper() else word
    return text[: match.start()] + word + text[match.end() :]


def replace_with_antonym(text: str, rng: random.Random) -> str:
    """Replace one word by its antonym or another word that contrasts with it."""
    return _replace_token(text, _load_contrasts(), rng)


def replace_unit(text: str, rng: random.Random) -> str:
    """Replace one unit of measure or currency by another."""
    return _replace_token(text, _UNIT_ALTERNATIVES, rng)


def remove_negation(text: str, rng: random.Random) -> str:
    """Remove the first "not", "never" or "n't"."""
    return _NEGATION.sub("", text, count=1)


def add_negation(text: str, rng: random.Random) -> str:
    """Insert "not" after one auxiliary verb."""
    if not (matches := list(_NEGATABLE.finditer(text))):
        return text
    match = rng.choice(matches)
    negation = "not" if match[0] == "can" else " not"
    return text[: match.end()] + negation + text[match.end() :]


def swap_nouns(text: str, rng: random.Random) -> str:
    """Exchange two words that each follow a determiner, and so are usually nouns."""
    if len(matches := list(_NOUN.finditer(text))) < 2:
        return text
    first, second = sorted(rng.sample(matches, 2), key=lambda match: match.start())
    between = text[first.end() : second.start()]
    if between.split()[:1] in (["and"], ["or"]):  # exchanging conjuncts keeps the meaning
        return text
    return text[: first.start()] + second[0] + between + first[0] + text[second.end() :]


def find_names(text: str) -> list[str]:
    """Return the words that are capitalized within a sentence."""
    return _NAME.findall(text)
