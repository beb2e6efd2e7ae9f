"""The glossary check: a term in the source must have an approved translation."""

import hashlib
import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import regex

from comet_sauqe.checks.glossary_files import SOURCE, TARGET, read_concepts
from comet_sauqe.checks.locales import get_base_language, load_locale
from comet_sauqe.checks.pair import (
    UNSPACED_SCRIPTS,
    CheckInput,
    build_finding,
    fold_text,
    quote_text,
)
from comet_sauqe.estimate import Finding

CHECK = "glossary"

_WORD = regex.compile(rf"[{UNSPACED_SCRIPTS}]|[\w--[{UNSPACED_SCRIPTS}]]+[+#]*", regex.V1)
_UNSPACED = re.compile(f"[{UNSPACED_SCRIPTS}]")
_VOWELS = "aeiouyаеиоуыэюяіьαεηιουω"
_INFLECTION = re.compile(
    f"(?:[ae]n|(?<=e[lr])n|[aei]r|re|ть(?:ся)?|[иы]и|ая|[ие]?с|[οηα]σ|[aiu]s|[{_VOWELS}])$"
)
_MAX_LENGTH_DIFFERENCE = 4  # between inflected forms: "log" and "logging"


class _Entry(NamedTuple):
    term: str
    words: list[str]  # folded
    translations: list[str]  # empty if the term must not be translated


class Glossary:
    """The terms of the CSV, TSV or TBX file at `path`.

    Raises:
        SauqeError: If the file is malformed or has no terms.
    """

    def __init__(self, path: Path) -> None:
        self._concepts, self._source_key = read_concepts(path)
        self._keys = list(dict.fromkeys(key for c in self._concepts for key in c.terms))
        self._indexes: dict[tuple[str, str], dict[str, list[_Entry]]] = {}
        self.digest = hashlib.sha256(repr((self._concepts, self._source_key)).encode()).hexdigest()

    def has_language(self, language: str) -> bool:
        """Return whether the glossary applies to translations into the normalized `language`."""
        return self._keys == [SOURCE] or bool(self._select_keys(language, TARGET))

    def check(self, pair: CheckInput) -> list[Finding]:
        """Return a finding for each term of `pair.src` that `pair.mt` lacks."""
        findings = []
        for entry, span in dict(self._match_terms(pair)).values():
            if not entry.translations:
                if " ".join(pair.mt.split()).find(entry.term) < 0:
                    findings.append(
                        build_finding(CHECK, pair, "src", span, "{} must not be translated")
                    )
            elif not any(_contains_term(pair.mt, term) for term in entry.translations):
                expected = " or ".join(map(quote_text, entry.translations))
                message = f"{{}} must be translated as {expected}"
                findings.append(build_finding(CHECK, pair, "src", span, message))
        return findings

    def _match_terms(
        self, pair: CheckInput
    ) -> Iterator[tuple[str, tuple[_Entry, tuple[int, int]]]]:
        """Yield each term in the source with its entry and span. The longest term wins."""
        source_key = next(iter(self._select_keys(pair.source_language, "")), self._source_key)
        language = pair.source_language if source_key == SOURCE else source_key
        if (languages := (language, pair.language)) not in self._indexes:
            self._indexes[languages] = self._build_index(source_key, *languages)
        matches = list(_WORD.finditer(pair.src))
        words, next_index = [match[0].casefold() for match in matches], 0
        for index, word in enumerate(words):
            entries = self._indexes[languages].get(_stem_word(word, language), ())
            for entry in entries if index >= next_index else ():
                candidates = words[index : index + len(entry.words)]
                if not _are_inflections(candidates, entry.words, language):
                    continue
                span = matches[index].start(), matches[index + len(candidates) - 1].end()
                if entry.translations or _WORD.findall(pair.src, *span) == _WORD.findall(
                    entry.term
                ):
                    next_index = index + len(candidates)
                    yield entry.term, (entry, span)
                    break

    def _select_keys(self, language: str, generic_key: str) -> list[str]:
        """Return the keys for `language`: its own, else its regional variants or `generic_key`."""
        if language in self._keys:
            return [language]
        base = get_base_language(language)
        related = [key for key in self._keys if get_base_language(key) == base]
        return related or [key for key in self._keys if key == generic_key]

    def _build_index(
        self, source_key: str, source_language: str, language: str
    ) -> dict[str, list[_Entry]]:
        """Return the entries by the stem of their first word, longest first."""
        keys = self._select_keys(language, TARGET) if language else self._keys
        entries: dict[str, _Entry] = {}
        for concept in self._concepts:
            translations = [t for k in keys if k != source_key for t in concept.terms.get(k, ())]
            for term in concept.terms.get(source_key, ()):
                words = [word.casefold() for word in _WORD.findall(term)]
                if words and (translations or not concept.is_translatable):
                    key = term.casefold() if concept.is_translatable else f"={term}"
                    entry = entries.setdefault(key, _Entry(term, words, []))
                    entry.translations.extend(translations if concept.is_translatable else ())
        index: dict[str, list[_Entry]] = {}
        for entry in sorted(entries.values(), key=lambda e: (-len(e.words), bool(e.translations))):
            index.setdefault(_stem_word(entry.words[0], source_language), []).append(entry)
        return index


@lru_cache(maxsize=65_536)
def _stem_word(word: str, language: str) -> str:
    """Use the Snowball stemmer of `language`, or else the Russian or the English one."""
    import snowballstemmer

    locale = load_locale(get_base_language(language)) if language else None
    name = (locale.english_name or "").lower().partition(" ")[0] if locale else ""
    if name not in snowballstemmer.algorithms():
        name = "russian" if "а" <= word[0] <= "я" else "english"
    return str(snowballstemmer.stemmer(name).stemWord(word))


def _are_inflections(words: Collection[str], term_words: Collection[str], language: str) -> bool:
    """A word may be longer than the term's, but "set" is not a form of the term "settings"."""
    return len(words) == len(term_words) and all(
        -2 <= len(word) - len(term_word) <= _MAX_LENGTH_DIFFERENCE
        and _stem_word(word, language) == _stem_word(term_word, language)
        for word, term_word in zip(words, term_words, strict=True)
    )


def _contains_term(text: str, term: str) -> bool:
    folded = fold_text(text)
    if _UNSPACED.search(term):
        return "".join(fold_text(term).split()) in "".join(folded.split())
    return all(pattern.search(folded) for pattern in _compile_term(term))


@lru_cache(maxsize=16_384)
def _compile_term(term: str) -> list[re.Pattern[str]]:
    """Return a pattern for the inflected forms and compounds of each word of `term`."""
    patterns = []
    for word in _WORD.findall(fold_text(term)):
        stem = _INFLECTION.sub("", word)
        if len(stem) >= 5:  # also inside a compound, and with a changed last letter
            pattern = re.escape(stem[:-1] if len(stem) > 6 else stem)
        elif len(stem) >= 3:  # Konto, Konten; папка, папок; but not Kontakt
            root = f"{re.escape(stem[:-1])}[ео]?{re.escape(stem[-1])}"
            pattern = rf"{root}(?:[{_VOWELS}]{{0,2}}(?:[mnrstвмхσν][{_VOWELS}]?)?)\b"
            pattern = rf"{re.escape(word)}|{pattern}" if len(word) > 3 else rf"\b{pattern}"
        else:
            pattern = rf"(?<![a-zа-я]){re.escape(word)}\w{{0,2}}(?![a-zа-я])"
        patterns.append(re.compile(pattern))
    return patterns
