"""Reading the public data sets that the built-in models are trained and measured on."""

import csv
import gzip
import json
import math
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from pathlib import Path

from sacremoses import MosesDetokenizer

from comet_sauqe.data.examples import DIRECT_ASSESSMENT, P_CRITICAL, Example
from comet_sauqe.data.labels import LabelScale
from comet_sauqe.data.qe_data import read_corpus
from comet_sauqe.data.sentence_keys import compute_sentence_key
from comet_sauqe.io.lines import read_lines
from comet_sauqe.text.segmentation import Span, find_word_spans, normalize_text
from comet_sauqe.text.tags import SOURCE_WORDS, TagLabels, project_tag_values
from comet_sauqe.training.data import convert_labels
from comet_sauqe.training.synthetic.catalogues import is_usable_translation

MLQE_PAIRS = ("en-de", "en-zh", "et-en", "ne-en", "ro-en", "ru-en", "si-en")
CRITICAL_PAIRS = ("en-cs", "en-de", "en-ja", "en-zh")
MQM_FILES = ("news2021.en-de", "news2021.zh-en", "general2023.en-de", "general2023.zh-en")
NTREX_TRAINING_LINES = 1800  # the other 197 are for measurement
# The locale of gettext catalogues for each of NTREX's languages.
LOCALES = dict(
    entry.split(":")
    for entry in """arb:ar bul:bg ces:cs dan:da deu:de ell:el est:et fas:fa fin:fi fra:fr heb:he
    hin:hi hrv:hr hun:hu ind:id ita:it jpn:ja kor:ko lav:lv lit:lt nld:nl nob:nb pol:pl por-BR:pt_BR
    ron:ro rus:ru slk:sk slv:sl spa:es swe:sv tha:th tur:tr ukr:uk vie:vi zho-CN:zh_Hans
    zho-TW:zh_Hant""".split()  # noqa: SIM905
)
_LOCALE_ALIASES = {"zh_CN": "zh_Hans", "zh_TW": "zh_Hant", "nb_NO": "nb"}

TextPair = tuple[str, str]


def is_validation_source(src: str) -> bool:
    """Return whether `src` is in the twelfth of a data set without a dev split that is held out."""
    return compute_sentence_key(src) % 12 == 0


def get_mlqe_path(data: Path, pair: str, split: str) -> Path:
    """Return the path of one of MLQE-PE's archives."""
    return data / "mlqe-pe" / split / f"{pair}-{split}.tar.gz"


def detokenize_texts(texts: Iterable[str], language: str) -> list[str]:
    """Return Moses-tokenized `texts` as raw text."""
    if language in ("zh", "ja"):
        return [
            text.replace(" ", "") if language == "ja" else normalize_text(text) for text in texts
        ]
    detokenizer = MosesDetokenizer(language)
    return [detokenizer.detokenize(text.split()) for text in texts]


def read_mlqe_forms(data: Path, pair: str) -> list[tuple[Example, Example]]:
    """Return each training example as tokenized and as raw text, with the same labels."""
    corpus = read_corpus(get_mlqe_path(data, pair, "train"), "train")
    examples = convert_labels(corpus, LabelScale(chinese_unit="char")).rows
    lines = read_lines(data / "mlqe-pe-da" / "train" / f"{pair}.tsv.gz")[1:]
    assessments = {
        compute_sentence_key(cells[1] + cells[2]): cells
        for cells in (line.split("\t") for line in lines)
    }
    languages = pair.split("-")
    sources = detokenize_texts((example.src for example in examples), languages[0])
    translations = detokenize_texts((example.mt for example in examples), languages[1])
    post_edits = detokenize_texts((example.pe or "" for example in examples), languages[1])
    forms = []
    for example, src, mt, pe in zip(examples, sources, translations, post_edits, strict=True):
        if cells := assessments.get(compute_sentence_key(example.src + example.mt)):
            example = replace(example, extras={DIRECT_ASSESSMENT: float(cells[4])})
            src = cells[1] if _remove_spaces(cells[1]) == _remove_spaces(example.src) else src
            mt = cells[2] if _remove_spaces(cells[2]) == _remove_spaces(example.mt) else mt
        raw = replace(_carry_tags(example, src, mt), pe=pe)
        forms.append((_carry_tags(example, example.src, example.mt), raw))
    return forms


def _remove_spaces(text: str) -> str:
    return normalize_text(text).replace(" ", "")


def _carry_tags(example: Example, src: str, mt: str) -> Example:
    """Move the tags onto the words of `src` and `mt`, which differ only in their spacing."""
    tags = {}
    for kind, (spans, bad) in example.tags.items():
        old, new = map(
            normalize_text, (example.src, src) if kind == SOURCE_WORDS else (example.mt, mt)
        )
        if old.replace(" ", "") == new.replace(" ", ""):
            words = find_word_spans(new)
            unspaced = _discount_spaces(spans, old), _discount_spaces(words, new)
            tags[kind] = TagLabels(words, project_tag_values(kind, bad, *unspaced))
    return replace(example, src=src, mt=mt, tags=tags)


def _discount_spaces(spans: Sequence[Span], text: str) -> list[Span]:
    offsets = [0, *accumulate(character != " " for character in text)]
    return [(offsets[start], offsets[end]) for start, end in spans]


def read_critical_errors(data: Path, pair: str, split: str) -> list[Example]:
    """Return examples whose `p_critical` is the fraction of votes for a critical error."""
    with gzip.open(
        data / "critical-errors" / f"{pair}.{split}.tsv.gz", "rt", newline="", encoding="utf-8"
    ) as file:
        rows = [
            (src, mt, json.loads(votes)) for _, src, mt, votes, _ in csv.reader(file, "excel-tab")
        ]
    return [
        Example(src, mt, math.nan, extras={P_CRITICAL: round(votes.count(1) / len(votes), 3)})
        for src, mt, votes in rows
    ]


def read_mqm_examples(data: Path, name: str) -> list[Example]:
    """Return the examples of one of MQM_FILES."""
    return read_corpus(data / "mqm" / f"{name}.tsv.gz", "train", require_labels=False).rows


def read_ntrex_lines(data: Path, language: str) -> list[str]:
    """Return NTREX's 1,997 sentences in `language`, which is "eng" or a key of LOCALES."""
    return read_lines(data / "ntrex" / f"{language}.gz")


def read_catalogue_strings(wheels: Iterable[Path]) -> dict[str, list[TextPair]]:
    """Return the distinct English strings with their translations in `wheels`, by locale."""
    pairs: dict[str, dict[TextPair, None]] = defaultdict(dict)
    for wheel in sorted(wheels):
        for locale, src, mt in _read_wheel_messages(wheel):
            if is_usable_translation(src, mt):
                pairs[locale][normalize_text(src), normalize_text(mt)] = None
    return {locale: list(pairs[locale]) for locale in LOCALES.values()}


def _read_wheel_messages(wheel: Path) -> Iterator[tuple[str, str, str]]:
    from babel.messages.mofile import read_mo

    with zipfile.ZipFile(wheel) as archive:
        for name in sorted(name for name in archive.namelist() if name.endswith(".mo")):
            locale = _LOCALE_ALIASES.get(Path(name).parts[-3], Path(name).parts[-3])
            locale = locale if locale in LOCALES.values() else locale.partition("_")[0]
            if locale in LOCALES.values() and locale != "pt":
                with archive.open(name) as file:
                    messages = [m for m in read_mo(file) if m.id and not m.pluralizable]
                yield from ((locale, str(m.id), str(m.string)) for m in messages)
