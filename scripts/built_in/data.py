"""Write the training data of the built-in regressors.

Usage: python -m scripts.built_in.data DATA OUTPUT teacher|student

The result is OUTPUT/ROLE.jsonl. Each part is a file of its own, so an interrupted run continues.
"""

import json
import math
import multiprocessing
import random
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import chain
from pathlib import Path

import torch

from comet_sauqe.data.examples import Example, write_examples
from comet_sauqe.data.qe_data import read_corpus
from comet_sauqe.data.sentence_keys import compute_sentence_key
from comet_sauqe.inference.devices import select_devices
from comet_sauqe.io.atomic import replace_atomically, write_lines
from comet_sauqe.io.lines import read_aligned, read_lines
from comet_sauqe.training.synthetic import english
from comet_sauqe.training.synthetic.gross_errors import GrossErrorGenerator, is_short_string
from comet_sauqe.training.synthetic.labeling import label_correct
from comet_sauqe.training.synthetic.masked_lm import MaskedLM
from comet_sauqe.training.synthetic.partial_edits import apply_some_edits
from comet_sauqe.training.synthetic.token_errors import corrupt_translations
from scripts.built_in import sources
from scripts.built_in.sources import LOCALES, TextPair

OPEN_CORPORA = ("tatoeba", "3am_train", "tico19", "flores200_devtest", "pud_traditional")
# The relative frequency of each kind of error, among those that apply to a sentence.
ERROR_WEIGHTS = {
    "untranslated": 0.5,
    "unrelated": 0.4,
    "cut in half": 0.6,
    "looping": 0.4,
    "omission": 1.6,
    "addition": 1.6,
    "changed number": 3,
    "changed magnitude": 2,
    "changed name": 2,
    "lost negation": 5,
    "added negation": 1.6,
    "antonym": 4,
    "changed unit": 3,
    "swapped nouns": 2.2,
    "similar string": 14,
}


@dataclass(frozen=True)
class Mixture:
    """How much of each kind of data a model gets. Counts are for each language or pair."""

    mlqe_copies: int  # alternately raw and tokenized
    rated_copies: int  # of the MQM rows, and of the critical-error rows, whose form alternates too
    partial_edits: int
    post_edit_errors: int
    ntrex_errors: int
    catalogue_copies: float
    open_errors: int
    masked_lm_scale: float  # these examples have no labels, so only a student can use them


MIXTURES = {
    "teacher": Mixture(1, 1, 1200, 800, 650, 0.3, 400, 0),
    "student": Mixture(1, 1, 5000, 2000, 1000, 0.55, 1000, 0.15),
}


@dataclass
class PartWriter:
    """Generates the parts of one model's data. Each `generate_*` method makes one kind of part."""

    data: Path
    output: Path
    role: str

    @property
    def mixture(self) -> Mixture:
        """The amounts for `role`."""
        return MIXTURES[self.role]

    @cached_property
    def held_out_keys(self) -> set[int]:
        """The keys of the sentences that are kept for validation and measurement."""
        return set(map(compute_sentence_key, read_lines(self.output / "held-out.txt")))

    def is_allowed(self, *texts: str) -> bool:
        """Return whether none of `texts` is empty or held out."""
        return all(t.strip() and compute_sentence_key(t) not in self.held_out_keys for t in texts)

    def write_part(self, part: tuple[str, str]) -> Path:
        """Write the examples of a (kind, name), unless that is done, and return their path."""
        kind, name = part
        path = self.output / self.role / f"{kind}.{name}.jsonl"
        if not path.exists():
            torch.set_num_threads(1)
            examples = getattr(self, f"generate_{kind}")(name, random.Random(f"{self.role} {part}"))
            write_examples(path, (e for e in examples if self.is_allowed(e.src) and e.mt.strip()))
        return path

    def generate_mlqe(self, pair: str, rng: random.Random) -> Iterator[Example]:
        """Real translations, partial post-edits, and errors in the post-edits."""
        forms = [f for f in sources.read_mlqe_forms(self.data, pair) if self.is_allowed(f[0].src)]
        yield from alternate_forms(forms, self.mixture.mlqe_copies)
        raw = [example for _, example in forms if example.pe]
        edited = [example for example in raw if example.label > 0.1]
        yield from (
            apply_some_edits(e, rng) for e in rng.choices(edited, k=self.mixture.partial_edits)
        )
        pairs, languages = [(e.src, e.pe or "") for e in raw], pair.split("-")
        yield from add_errors(pairs, languages, self.mixture.post_edit_errors, rng)
        yield from self.corrupt_words(
            pairs + [(e.src, e.mt) for e in raw], languages[1], 16000, rng
        )

    def generate_critical(self, pair: str, rng: random.Random) -> Iterator[Example]:
        """Real translations with votes on critical errors, as tokenized and as raw text."""
        examples = sources.read_critical_errors(self.data, pair, "train")
        examples = [e for e in examples if not sources.is_validation_source(e.src)]
        raw = sources.detokenize_texts((example.mt for example in examples), pair[3:])
        forms = [(e, replace(e, mt=mt)) for e, mt in zip(examples, raw, strict=True)]
        yield from alternate_forms(forms, self.mixture.rated_copies)

    def generate_mqm(self, name: str, rng: random.Random) -> Iterator[Example]:
        """Real translations with error spans."""
        examples = sources.read_mqm_examples(self.data, name)
        examples = [e for e in examples if not sources.is_validation_source(e.src)]
        yield from self.mixture.rated_copies * examples

    def generate_ntrex(self, name: str, rng: random.Random) -> Iterator[Example]:
        """Errors in news sentences: from English, into English, and from another language."""
        lines, count = self._read_ntrex(name), self.mixture.ntrex_errors
        language, other = LOCALES[name][:2], rng.choice(sorted(LOCALES.keys() - {name}))
        english_lines, other_lines = self._read_ntrex("eng"), self._read_ntrex(other)
        for sides, languages, fraction in (
            ((english_lines, lines), ("en", language), 0.58),
            ((lines, english_lines), (language, "en"), 0.32),
            ((other_lines, lines), (LOCALES[other][:2], language), 0.1),
        ):
            pairs = [pair for pair in zip(*sides, strict=True) if self.is_allowed(*pair)]
            yield from add_errors(pairs, languages, round(fraction * count), rng)
            yield from self.corrupt_words(pairs, languages[1], round(fraction * 1800), rng)

    def _read_ntrex(self, name: str) -> list[str]:
        return sources.read_ntrex_lines(self.data, name)[: sources.NTREX_TRAINING_LINES]

    def generate_catalogue(self, locale: str, rng: random.Random) -> Iterator[Example]:
        """Software strings, mostly from English, and names and numbers that are rightly copied."""
        pairs = json.loads((self.output / "catalogues.json").read_bytes())[locale]
        pairs = [(src, mt) for src, mt in pairs if not sources.is_validation_source(src)]
        count = round(self.mixture.catalogue_copies * len(pairs))
        yield from add_errors(pairs, ("en", locale[:2]), count, rng)
        yield from add_errors([(mt, src) for src, mt in pairs], (locale[:2], "en"), count // 6, rng)
        yield from self.corrupt_words(pairs, locale[:2], len(pairs) // 5, rng)
        names = english.find_names(" ".join(self._read_ntrex("eng")))
        numbers = [str(rng.randrange(10 ** rng.randint(1, 5))) for _ in range(len(names) // 5)]
        copies = rng.sample(names + numbers, 200)
        yield from add_errors([(text, text) for text in copies], ("en", locale[:2]), 150, rng)

    def generate_open(self, name: str, rng: random.Random) -> Iterator[Example]:
        """Errors between English and Chinese, in other domains than news."""
        files = (self.data / "parallel" / "open" / f"{name}.{side}.gz" for side in ("en", "zh"))
        pairs = [pair for pair in zip(*read_aligned(*files), strict=True) if self.is_allowed(*pair)]
        count = min(self.mixture.open_errors, 2 * len(pairs))
        yield from add_errors(pairs, ("en", "zh"), count, rng)
        yield from add_errors([(zh, en) for en, zh in pairs], ("zh", "en"), count, rng)

    def corrupt_words(
        self, pairs: Sequence[TextPair], language: str, count: int, rng: random.Random
    ) -> Iterator[Example]:
        """Yield examples with word-level errors from the masked language model, and no labels."""
        if count := round(count * self.mixture.masked_lm_scale):
            chosen = rng.choices(pairs, k=count)
            examples = corrupt_translations(chosen, language, load_masked_lm(), rng, rate=0.16)
            yield from (Example(example.src, example.mt, math.nan) for example in examples)


@cache
def load_masked_lm() -> MaskedLM:
    """Return this process's masked language model."""
    return MaskedLM("FacebookAI/xlm-roberta-base", select_devices(1)[0])


def alternate_forms(forms: Sequence[tuple[Example, Example]], copies: int) -> Iterator[Example]:
    """Yield each row `copies` times. Its two `forms` alternate between rows and between copies."""
    for copy in range(copies):
        yield from (form[(copy + index) % 2] for index, form in enumerate(forms))


def add_errors(
    pairs: Sequence[TextPair], languages: Sequence[str], count: int, rng: random.Random
) -> Iterator[Example]:
    """Yield `count` of `pairs`, 60% with an error, or 50% of short strings."""
    correct = [label_correct(*pair) for pair in pairs]
    generator = GrossErrorGenerator(correct, (languages[0], languages[1]), rng)
    order = chain.from_iterable(rng.sample(range(len(pairs)), len(pairs)) for _ in range(count))
    for _, index in zip(range(count), order, strict=False):
        example = correct[index]
        is_short = is_short_string(example.src)
        if not is_short and rng.random() < 0.08:  # a paragraph of two to five sentences
            run = correct[index : index + rng.choice([2, 2, 3, 3, 4, 5])]
            example = label_correct(" ".join(e.src for e in run), " ".join(e.mt for e in run))
        if rng.random() < 0.3:
            example = _rename_consistently(example, rng.choice(correct), rng)
        if rng.random() < (0.5 if is_short else 0.6):
            # Sorting by exponential draws gives a weighted random order.
            kinds = sorted(ERROR_WEIGHTS, key=lambda kind: rng.expovariate(ERROR_WEIGHTS[kind]))
            example = next(filter(None, (generator.add_error(k, example) for k in kinds)), example)
        yield example


def _rename_consistently(example: Example, donor: Example, rng: random.Random) -> Example:
    """Change a name and the digits on both sides, so that a memorized sentence reveals no error."""
    src, mt = example.src, example.mt
    shared = [name for name in english.find_names(src) if f" {name} " in mt]
    if shared and (names := english.find_names(donor.src)):
        old, new = rng.choice(shared), rng.choice(names)
        src, mt = src.replace(old, new), mt.replace(old, new)
    if [c for c in src if c.isdigit()] == [c for c in mt if c.isdigit()] and "%" not in src:
        table = str.maketrans("56789", "".join(rng.sample("56789", 5)))  # these inflect alike
        src, mt = src.translate(table), mt.translate(table)
    return label_correct(src, mt)


def list_held_out_sentences(data: Path) -> Iterable[str]:
    """Return the sources of every dev and test set, since some are in a training set too."""
    paths = [sources.get_mlqe_path(data, p, s) for p in sources.MLQE_PAIRS for s in ("dev", "test")]
    files = [
        *data.glob("mqm/test2022.*.src.gz"),
        *data.glob("ccmt/*/dev.source"),
        *data.glob("ccmt/*/test.source"),
    ]
    return chain(
        (row.src for path in paths for row in read_corpus(path, "dev").rows),
        (
            row.src
            for p in sources.CRITICAL_PAIRS
            for row in sources.read_critical_errors(data, p, "dev")
        ),
        chain.from_iterable(map(read_lines, sorted(files))),
        sources.read_ntrex_lines(data, "eng")[sources.NTREX_TRAINING_LINES :],
    )


def write_shared_inputs(data: Path, output: Path) -> None:
    """Write the held-out sentences and the catalogues' strings, unless that is done."""
    if not (output / "held-out.txt").exists():
        write_lines(output / "held-out.txt", list_held_out_sentences(data))
    if not (output / "catalogues.json").exists():
        strings = sources.read_catalogue_strings(data.glob("catalogues/train/*.whl"))
        write_lines(output / "catalogues.json", [json.dumps(strings, ensure_ascii=False)])


def main(data: Path, output: Path, role: str) -> None:
    write_shared_inputs(data, output)
    names = {
        "mlqe": sources.MLQE_PAIRS,
        "open": OPEN_CORPORA,
        "mqm": sources.MQM_FILES,
        "critical": sources.CRITICAL_PAIRS,
        "ntrex": LOCALES,
        "catalogue": LOCALES.values(),
    }
    parts = [(kind, name) for kind in names for name in names[kind]]
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        paths = list(pool.map(PartWriter(data, output, role).write_part, parts))
    with replace_atomically(output / f"{role}.jsonl") as temporary, temporary.open("wb") as joined:
        for path in paths:
            with path.open("rb") as file:
                shutil.copyfileobj(file, joined)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])
