"""Word-level errors in correct translations, which then serve as the post-edits."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace

from comet_sauqe.data.examples import Example
from comet_sauqe.data.post_edits import compute_edit_rates
from comet_sauqe.segment import Segment
from comet_sauqe.text.edits import MAX_TOKENS
from comet_sauqe.text.segmentation import find_words, has_letters, locate_words, normalize_text
from comet_sauqe.text.tokenization import get_tokenizer
from comet_sauqe.training.synthetic.masked_lm import Mask, MaskedLM, Template

EDIT_WEIGHTS = {
    "substitute": 0.55,
    "delete": 0.2,
    "insert": 0.13,
    "reorder": 0.06,
    "misspell": 0.06,
}
_UNCHANGED_FRACTION = 0.1  # of the translations
_LONG_RUN_FRACTION = 0.06  # of the edits; such a run covers about a third of the sentence

SpacedWord = tuple[str, str]  # the space before a word, and the word


def corrupt_translations(
    pairs: Sequence[tuple[str, str]],
    language: str,
    model: MaskedLM,
    rng: random.Random,
    rate: float,
) -> list[Example]:
    """Return an example for each (source, translation) that is not too long, with a label of 0.

    The fraction of a translation's words that are edited has a mean near `rate`.
    """
    pairs = [
        (src, normalize_text(pe)) for src, pe in pairs if len(find_words(pe)) <= MAX_TOKENS // 2
    ]
    translations = [_split_spaced_words(pe, language) for _, pe in pairs]
    templates = []
    for (src, _), words in zip(pairs, translations, strict=True):
        fraction = 0 if rng.random() < _UNCHANGED_FRACTION else rng.expovariate(1 / rate)
        templates.append((src, corrupt_tokens(words, fraction, rng)))
    model.allow_words({word for words in translations for _, word in words if has_letters(word)})
    filled = zip(pairs, model.fill_masks(templates, rng), strict=True)
    return [
        Example(src, normalize_text(mt), 0.0, pe) for (src, pe), mt in filled if mt and mt.strip()
    ]


def add_hter_labels(examples: Sequence[Example], language: str) -> list[Example]:
    """Return `examples` labelled with their HTER against their post-edits."""
    segments = [
        Segment(e.src, e.mt, fields={"pe": e.pe or "", "language": language}) for e in examples
    ]
    rates = compute_edit_rates(segments)
    return [replace(example, label=rate) for example, rate in zip(examples, rates, strict=True)]


def corrupt_tokens(words: Sequence[SpacedWord], fraction: float, rng: random.Random) -> Template:
    """Edit about `fraction` of `words`, in short runs. Each new word is a `Mask`."""
    template: Template = []
    for part in _generate_edited_parts(words, fraction, rng):
        if isinstance(part, str) and template and isinstance(template[-1], str):
            template[-1] += part
        else:
            template.append(part)
    return template


def _generate_edited_parts(
    words: Sequence[SpacedWord], fraction: float, rng: random.Random
) -> Iterator[str | Mask]:
    # A new or moved word needs a space before it, unless the script uses none.
    default_space = " " if 2 * sum(bool(space) for space, _ in words) >= len(words) - 1 else ""
    index = 0
    while index < len(words):
        if rng.random() >= fraction / 2:  # a run has about two words
            yield from words[index]
            index += 1
            continue
        edit = rng.choices(list(EDIT_WEIGHTS), list(EDIT_WEIGHTS.values()))[0]
        run = words[index : index + _draw_run_length(edit, len(words), rng)]
        index += len(run)
        for space, word in _apply_edit(edit, run, rng):
            needs_space = edit != "misspell" and (isinstance(word, Mask) or has_letters(word))
            yield from (space or default_space * needs_space, word)


def _draw_run_length(edit: str, word_count: int, rng: random.Random) -> int:
    if edit in ("insert", "misspell"):
        return 1
    mean = word_count / 3 if rng.random() < _LONG_RUN_FRACTION else 1.2
    return 1 + int(rng.expovariate(1 / mean)) + (rng.randint(1, 4) if edit == "reorder" else 0)


def _apply_edit(
    edit: str, run: Sequence[SpacedWord], rng: random.Random
) -> list[tuple[str, str | Mask]]:
    match edit:
        case "substitute":
            return [(space, Mask(word) if has_letters(word) else word) for space, word in run]
        case "insert":
            return [("", Mask()), *run]
        case "reorder":
            pivot = rng.randrange(1, max(2, len(run)))
            return [*run[pivot:], *run[:pivot]]
        case "misspell":
            space, word = run[0]
            index = rng.randrange(len(word))
            replacement = rng.choice(["", word[index] * 2, word[index - 1]])
            return [(space, word[:index] + replacement + word[index + 1 :])]
    return []


def _split_spaced_words(text: str, language: str) -> list[SpacedWord]:
    words = get_tokenizer(language, "word")(text) if language == "zh" else find_words(text)
    spans = locate_words(words, text)
    previous_ends = [0, *(end for _, end in spans)]
    return [
        (text[previous_end:start], text[start:end])
        for previous_end, (start, end) in zip(previous_ends, spans, strict=False)
    ]
