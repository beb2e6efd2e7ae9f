"""Errors that change the meaning of a translation, for any pair of languages."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from itertools import islice

import regex

from comet_sauqe.data.examples import Example
from comet_sauqe.text.edits import MAX_TOKENS
from comet_sauqe.text.segmentation import find_word_spans, find_words, has_letters
from comet_sauqe.training.synthetic import english
from comet_sauqe.training.synthetic.labeling import label_meaning_error

_MAX_SHORT_STRING_WORDS = 8  # punctuation included
_MAX_COPIED_WORDS = 2  # a source this short may be a name or a loanword, which is rightly copied
_MAX_CHARACTERS = 2 * MAX_TOKENS
_MQM_PENALTIES = {"untranslated": 25.0, "unrelated": 25.0, "cut in half": 10.0}  # others are 5

_NUMBER = regex.compile(r"(?<![%{\w])[0-9]+|(?<=\p{Lo})[0-9]+")
_LETTERS = regex.compile(r"\p{L}[\p{L}\p{M}]*")
_CLAUSE_END = regex.compile(r"(?<=[,;.!?،।] )|(?<=[，；。！？、])")
_TARGET_NEGATIONS = {
    "de": regex.compile(r" (nicht|nie|niemals)\b(?! nur)|(?<= )k(?=ein(e[mnrs]?)?\b)"),
    "zh": regex.compile(
        r"(?<![得差对])不(?=[会能是再要想应可愿需知太被在])|没(?=有)|(?<=[并从尚])未"
    ),
}

TextPair = tuple[str, str]


def is_short_string(text: str) -> bool:
    """Return whether `text` is as short as a label or a message in software."""
    return len(text) < 80 and len(find_words(text)) <= _MAX_SHORT_STRING_WORDS


class GrossErrorGenerator:
    """Adds one error at a time to `examples`, which also supply replacement text.

    Args:
        examples: Translations with post-edits, or correct translations.
        languages: The source and target language. Some kinds of error need one to be English.
        rng: The source of all random choices.
    """

    def __init__(
        self, examples: Sequence[Example], languages: tuple[str, str], rng: random.Random
    ) -> None:
        self.examples, self.languages, self.rng = examples, languages, rng
        # Each function returns the new source and translation, unchanged if it does not apply.
        self.kinds: dict[str, Callable[[Example], TextPair]] = {
            "untranslated": self._copy_source,
            "unrelated": lambda example: (example.src, rng.choice(examples).mt),
            "similar string": self._use_similar_string,
            "cut in half": self._truncate_translation,
            "looping": self._repeat_phrase,
            "omission": partial(self._remove_clause, 1),
            "addition": partial(self._remove_clause, 0),
            "changed number": self._change_digit,
            "changed magnitude": self._change_magnitude,
            "changed name": self._change_name,
            "lost negation": self._remove_negation,
            "added negation": partial(self._edit_english, english.add_negation),
            "antonym": partial(self._edit_english, english.replace_with_antonym),
            "changed unit": partial(self._edit_english, english.replace_unit),
            "swapped nouns": partial(self._edit_english, english.swap_nouns),
        }

    def sample_errors(self, count: int) -> list[Example]:
        """Return about `count` examples with errors, as evenly among the kinds as they apply."""
        generators = [self.generate_errors(kind) for kind in self.kinds]
        sampled: list[Example] = []
        while generators and len(sampled) < count:
            results = [(generator, next(generator, None)) for generator in generators]
            generators = [generator for generator, result in results if result]
            sampled += [result[1] for _, result in results if result]
        return sampled[:count]

    def make_errors(self, kind: str, count: int) -> list[tuple[Example, Example]]:
        """Return up to `count` of the pairs that `generate_errors` yields."""
        return list(islice(self.generate_errors(kind), count))

    def generate_errors(self, kind: str) -> Iterator[tuple[Example, Example]]:
        """Yield each example that `kind` applies to, in random order, with its corrupted copy."""
        for example in self.rng.sample(self.examples, len(self.examples)):
            if corrupted := self.add_error(kind, example):
                yield example, corrupted

    def add_error(self, kind: str, example: Example) -> Example | None:
        """Return a labelled copy of `example` with an error of `kind`, or None if impossible."""
        src, mt = self.kinds[kind](example)
        is_unchanged = (src.casefold(), mt.casefold()) == (
            example.src.casefold(),
            example.mt.casefold(),
        )
        if is_unchanged or not (src.strip() and mt.strip()):
            return None
        if any(len(text) > _MAX_CHARACTERS for text in (src, mt, example.src, example.mt)):
            return None
        return label_meaning_error(example, src, mt, _MQM_PENALTIES.get(kind, 5.0))

    def _copy_source(self, example: Example) -> TextPair:
        is_long = len(_LETTERS.findall(example.src)) > _MAX_COPIED_WORDS or len(example.src) > 30
        is_unspaced = " " not in example.src and len(find_words(example.src)) > 5
        return example.src, example.src if is_long or is_unspaced else example.mt

    @cached_property
    def _short_strings(self) -> dict[tuple[int, str], list[Example]]:
        """The short examples by their source's word count, with each of its words or with ""."""
        index = defaultdict(list)
        for example in self.examples:
            words = _LETTERS.findall(example.src.lower())
            for word in dict.fromkeys(["", *words]) if is_short_string(example.src) else ():
                index[len(words), word].append(example)
        return dict(index)

    def _use_similar_string(self, example: Example) -> TextPair:
        """Use the translation of another short source, if possible one that shares a word."""
        words = _LETTERS.findall(example.src.lower())
        for word in [*self.rng.sample(words, len(words)), ""] * is_short_string(example.src):
            candidates = self._short_strings.get((len(words), word), [])
            for other in self.rng.sample(candidates, min(5, len(candidates))):
                if _LETTERS.findall(other.src.lower()) != words:
                    return example.src, other.mt
        return example.src, example.mt

    def _truncate_translation(self, example: Example) -> TextPair:
        spans = find_word_spans(example.mt)
        if len(spans) < 6:
            return example.src, example.mt
        prefix = example.mt[: spans[round(len(spans) * self.rng.uniform(0.35, 0.65)) - 1][1]]
        keeps_period = example.mt[-1] in ".。" and self.rng.random() < 0.3
        return example.src, prefix + example.mt[-1] * keeps_period

    def _repeat_phrase(self, example: Example) -> TextPair:
        mt, ends = example.mt, [end for _, end in find_word_spans(example.mt)]
        if len(ends) < 6:
            return example.src, mt
        last = self.rng.randrange(4, len(ends))
        start, end = ends[last - self.rng.randint(1, 4)], ends[last]
        if not has_letters(mt[start:end]):
            return example.src, mt
        suffix = mt[end:] if self.rng.random() < 0.5 else ""
        return example.src, mt[:end] + mt[start:end] * self.rng.randint(2, 8) + suffix

    def _remove_clause(self, side: int, example: Example) -> TextPair:
        """A clause removed from the source (`side` 0) is an addition in the translation."""
        texts = [example.src, example.mt]
        clauses = _CLAUSE_END.split(texts[side])
        removable = [
            index
            for index, clause in enumerate(clauses)
            if len(find_words(clause)) >= 4 and len(clause) < 0.7 * len(texts[side])
        ]
        if removable:
            del clauses[self.rng.choice(removable)]
            # The text keeps its own final punctuation, so that the ending gives nothing away.
            ending = regex.search(r"\p{P}*$", texts[side])
            texts[side] = regex.sub(r"[\p{P} ]*$", "", "".join(clauses)) + (
                ending[0] if ending else ""
            )
        return texts[0], texts[1]

    def _choose_shared_number(self, example: Example) -> tuple[int, int] | None:
        in_source = _NUMBER.findall(example.src)
        spans = [match.span() for match in _NUMBER.finditer(example.mt) if match[0] in in_source]
        return self.rng.choice(spans) if spans else None

    def _change_digit(self, example: Example) -> TextPair:
        mt = example.mt
        if span := self._choose_shared_number(example):
            index = self.rng.randrange(*span)
            mt = mt[:index] + self.rng.choice("123456789".replace(mt[index], "")) + mt[index + 1 :]
        return example.src, mt

    def _change_magnitude(self, example: Example) -> TextPair:
        mt = example.mt
        if span := self._choose_shared_number(example):
            start, end = span
            drops_zero = end - start > 1 and mt[end - 1] == "0" and self.rng.random() < 0.5
            mt = mt[: end - 1] + mt[end:] if drops_zero else mt[:end] + "0" + mt[end:]
        return example.src, mt

    def _find_names(self, example: Example) -> list[str]:
        """German capitalizes all its nouns, so the English side is searched if there is one."""
        return english.find_names(example.src if self.languages[0] == "en" else example.mt)

    @cached_property
    def _names(self) -> list[str]:
        return [name for example in self.examples for name in self._find_names(example)]

    def _change_name(self, example: Example) -> TextPair:
        """A name that the translation spells in another way is changed in the source."""
        src, mt = example.src, example.mt
        if not (names := self._find_names(example)):
            return src, mt
        name, other = self.rng.choice(names), self.rng.choice(self._names or names)
        if other in src + mt:
            return src, mt
        return (
            (src, mt.replace(name, other, 1)) if name in mt else (src.replace(name, other, 1), mt)
        )

    def _remove_negation(self, example: Example) -> TextPair:
        src, mt = self._edit_english(english.remove_negation, example)
        pattern = _TARGET_NEGATIONS.get(self.languages[1])
        if pattern and (src != example.src or self.languages[0] != "en"):
            return example.src, pattern.sub("", mt, count=1)
        return src, mt

    def _edit_english(
        self, edit: Callable[[str, random.Random], str], example: Example
    ) -> TextPair:
        if self.languages[1] == "en":
            return example.src, edit(example.mt, self.rng)
        return edit(example.src, self.rng) if self.languages[0] == "en" else example.src, example.mt
