"""Print the tables of the model card: python -m benchmarks.built_in MODEL DATA [TABLE...]

The model runs at its default settings. Intervals are 95%, from 1,000 bootstrap resamples by source.
"""

import random
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import binomtest

from benchmarks.markdown import format_estimate, print_table
from comet_sauqe.data.examples import MAJOR_ERRORS, P_CRITICAL, Example
from comet_sauqe.data.qe_data import read_corpus
from comet_sauqe.estimate import Estimate
from comet_sauqe.evaluation.metrics import Floats
from comet_sauqe.evaluation.significance import BootstrapEstimate, bootstrap_metrics
from comet_sauqe.evaluation.tags import compute_mcc
from comet_sauqe.inference.devices import select_devices
from comet_sauqe.inference.engine import InferenceEngine
from comet_sauqe.io.lines import read_aligned
from comet_sauqe.models.registry import load_model
from comet_sauqe.text.segmentation import normalize_text
from comet_sauqe.text.tags import TAG_KINDS, WORDS
from comet_sauqe.training.synthetic.gross_errors import GrossErrorGenerator
from comet_sauqe.training.synthetic.labeling import label_correct
from comet_sauqe.training.validation import find_best_threshold, pair_tags
from scripts.built_in import sources

RESAMPLES = 1000
RAW_ROWS = 100  # of each test set, which are scored as raw text too
THRESHOLD_ROWS = 250  # of each pair's held-out training rows, which choose the threshold
SEVERITY_ROWS = 100  # of each MQM file's held-out rows
STRING_COUNT, ERROR_COUNT = 100, 12  # for each language, and for each language and kind
STRING_LOCALES = ("ar", "de", "es", "fr", "it", "ja", "ko", "pl", "pt_BR", "ru", "tr", "zh_Hans")
NTREX_LANGUAGES = ("arb", "ces", "deu", "fra", "hin", "jpn", "kor", "rus", "spa", "zho-CN")

Rows = Iterator[list[str]]


def average_estimates(estimates: Sequence[BootstrapEstimate]) -> BootstrapEstimate:
    """Return the mean of figures that were measured on independent sets."""
    values, draws = [e.value for e in estimates], [e.draws for e in estimates]
    return BootstrapEstimate(float(np.mean(values)), np.mean(draws, axis=0))


def bootstrap_correlation(
    name: str, predicted: Sequence[float | None], gold: Sequence[float], examples: Sequence[Example]
) -> BootstrapEstimate:
    """Return the metric `name`, resampled by source."""
    systems, groups = np.array([predicted], float), [example.src for example in examples]
    return bootstrap_metrics(systems, np.array(gold, float), groups, RESAMPLES, seed=len(gold))[0][
        name
    ]


def bootstrap_mcc(
    predicted: ArrayLike, gold: ArrayLike, groups: Sequence[int]
) -> BootstrapEstimate:
    """Return the MCC of boolean predictions, resampled by `groups`, which are numbered from 0."""
    counts = np.zeros((max(groups) + 1, 4))
    np.add.at(counts, (groups, 2 * np.asarray(predicted, int) + np.asarray(gold, int)), 1)
    rng, size = np.random.default_rng(len(groups)), len(counts)
    tn, fn, fp, tp = (rng.multinomial(size, np.full(size, 1 / size), RESAMPLES) @ counts).T
    draws = (tp * tn - fp * fn) / np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))
    return BootstrapEstimate(compute_mcc(predicted, gold), draws)


def format_proportion(outcomes: Sequence[bool]) -> str:
    """Return the percentage of true `outcomes`, with its Wilson interval."""
    low, high = binomtest(sum(outcomes), len(outcomes)).proportion_ci(method="wilson")
    return f"{np.mean(outcomes):.1%} [{100 * low:.1f}, {100 * high:.1f}]"


@dataclass
class ModelCard:
    """Each `measure_*` method yields the header of a table, and then its rows."""

    engine: InferenceEngine
    data: Path

    def score_examples(self, examples: Sequence[Example], words: bool = False) -> list[Estimate]:
        """Return estimates whose offsets index the normalized text, as the examples' tags do."""
        pairs = ((normalize_text(example.src), normalize_text(example.mt)) for example in examples)
        return self.engine.estimate_pairs(pairs, words=words)

    def measure_hter(self) -> Rows:
        """Sentence and word accuracy on MLQE-PE's test20 sets."""
        yield [
            "test20",
            "Pearson",
            "Word MCC",
            "Gap MCC",
            "Source MCC",
            "In the interval",
            "Raw text",
        ]
        figures = []
        for pair in sources.MLQE_PAIRS:
            rows = read_corpus(sources.get_mlqe_path(self.data, pair, "test"), "dev").rows
            estimates = self.score_examples(rows, words=True)
            values, tags = [estimate.value for estimate in estimates], pair_tags(rows, estimates)
            figures.append(
                [bootstrap_correlation("pearson", values, [r.label for r in rows], rows)]
            )
            for kind in TAG_KINDS:
                groups = [index for index, row in enumerate(rows) for _ in row.tags[kind].bad]
                is_bad = np.array(tags[kind][0]) >= self.engine.model.thresholds[kind]
                figures[-1].append(bootstrap_mcc(is_bad, np.array(tags[kind][1]), groups))
            low, high = np.array([estimate.interval for estimate in estimates]).T
            labels = np.array([row.label for row in rows])
            sides = zip(*((row.src, row.mt) for row in rows[:RAW_ROWS]), strict=True)
            raw = zip(*map(sources.detokenize_texts, sides, pair.split("-")), strict=True)
            changes = np.subtract(
                [e.value for e in self.engine.estimate_pairs(raw)], values[:RAW_ROWS]
            )
            coverage = np.mean((low <= labels) & (labels <= high))
            yield [
                pair,
                *map(format_estimate, figures[-1]),
                f"{coverage:.1%}",
                f"{np.abs(changes).mean():.3f}",
            ]
        yield [
            "Mean",
            *(format_estimate(average_estimates(f)) for f in zip(*figures, strict=True)),
            "",
            "",
        ]

    def measure_ccmt(self) -> Rows:
        """HTER in a domain that the model has not seen."""
        yield ["CCMT dev", "Pearson", "Mean HTER: predicted, true"]
        for pair in "en-zh", "zh-en":
            rows = read_corpus(self.data / "ccmt" / pair, "dev").rows
            values, labels = [e.value for e in self.score_examples(rows)], [r.label for r in rows]
            pearson = bootstrap_correlation("pearson", values, labels, rows)
            yield [pair, format_estimate(pearson), f"{np.mean(values):.2f}, {np.mean(labels):.2f}"]

    def measure_mqm(self) -> Rows:
        """Agreement with WMT22's MQM ratings."""
        outputs = [
            name for name in ("mqm", "hter") if name in ("hter", *self.engine.model.extra_outputs)
        ]
        yield ["WMT22", *(f"Spearman of `{name}`" for name in outputs)]
        figures = []
        for pair in "en-de", "en-ru":
            paths = (
                self.data / f"mqm/test2022.{pair}.{n}.gz" for n in ("src", "mt", "mqm_z_score")
            )
            rows = [Example(s, t, -float(z)) for s, t, z in zip(*read_aligned(*paths), strict=True)]
            estimates, labels = self.score_examples(rows), [row.label for row in rows]
            columns = [[getattr(estimate, name) for estimate in estimates] for name in outputs]
            figures.append([bootstrap_correlation("spearman", c, labels, rows) for c in columns])
            yield [pair, *map(format_estimate, figures[-1])]
        yield ["Mean", *(format_estimate(average_estimates(f)) for f in zip(*figures, strict=True))]

    def measure_severity(self) -> Rows:
        """Among BAD words that most raters marked, whether "major" is predicted as they rated."""
        rows = []
        for name in sources.MQM_FILES:
            examples = sources.read_mqm_examples(self.data, name)
            held_out = [e for e in examples if e.tags and sources.is_validation_source(e.src)]
            with_errors = [e for e in held_out if max(e.tags[WORDS].bad, default=0) > 0.5]
            rows += random.Random(1).sample(with_errors, min(SEVERITY_ROWS, len(with_errors)))
        words = [
            (word.severity == "major", 2 * major >= bad, index)
            for index, (row, estimate) in enumerate(
                zip(rows, self.score_examples(rows, True), strict=True)
            )
            for word, bad, major in zip(
                estimate.words or (), row.tags[WORDS].bad, row.tags[MAJOR_ERRORS].bad, strict=True
            )
            if word.tag == "BAD" and bad > 0.5
        ]
        predicted, gold, groups = map(np.array, zip(*words, strict=True))
        yield ["Words", "Rated major", "Severity correct", "MCC"]
        mcc = bootstrap_mcc(predicted, gold, groups.tolist())
        yield [
            str(len(words)),
            f"{gold.mean():.1%}",
            f"{np.mean(predicted == gold):.1%}",
            format_estimate(mcc),
        ]

    def measure_critical(self) -> Rows:
        """Detection of critical errors, at a threshold chosen on held-out training rows."""

        def predict_critical(rows: Sequence[Example]) -> tuple[Floats, Floats]:
            predicted = [estimate.p_critical for estimate in self.score_examples(rows)]
            return np.array(predicted), np.array([row.extras[P_CRITICAL] > 0.5 for row in rows])

        tuning = []
        for pair in sources.CRITICAL_PAIRS:
            examples = sources.read_critical_errors(self.data, pair, "train")
            tuning += [e for e in examples if sources.is_validation_source(e.src)][:THRESHOLD_ROWS]
        best = find_best_threshold(*(column.tolist() for column in predict_critical(tuning)))
        assert best
        yield ["Critical errors", f"MCC at {best[0]:.2f}"]
        figures = []
        for pair in sources.CRITICAL_PAIRS:
            predicted, gold = predict_critical(sources.read_critical_errors(self.data, pair, "dev"))
            figures.append(bootstrap_mcc(predicted >= best[0], gold, range(len(gold))))
            yield [pair, format_estimate(figures[-1])]
        yield ["Mean", format_estimate(average_estimates(figures))]

    def compare_errors(self, pairs: Sequence[tuple[Example, Example]]) -> tuple[Floats, Floats]:
        """Return the HTER of the correct examples, and of their corrupted copies."""
        values = np.array(
            [e.value for e in self.score_examples([e for pair in pairs for e in pair])]
        )
        return values[::2], values[1::2]

    def measure_strings(self) -> Rows:
        """Software strings of up to four words, against the translation of a similar string."""
        strings = sources.read_catalogue_strings(self.data.glob("catalogues/test/*.whl"))
        yield ["Language", "Strings", "The right translation wins", "Right ones over 0.3"]
        results = {}
        for locale in STRING_LOCALES:
            short = [label_correct(*pair) for pair in strings[locale] if len(pair[0].split()) <= 4]
            is_seen = self.engine.model.has_trained_on(example.src for example in short)
            unseen = [example for example, seen in zip(short, is_seen, strict=True) if not seen]
            generator = GrossErrorGenerator(unseen, ("en", locale[:2]), random.Random(1))
            results[locale] = self.compare_errors(
                generator.make_errors("similar string", STRING_COUNT)
            )
        correct, wrong = map(np.concatenate, zip(*results.values(), strict=True))
        for name, (correct_hter, wrong_hter) in (results | {"All": (correct, wrong)}).items():
            outcomes = (correct_hter < wrong_hter).tolist(), (correct_hter > 0.3).tolist()
            yield [name, str(len(correct_hter)), *map(format_proportion, outcomes)]

    def measure_errors(self) -> Rows:
        """Synthetic meaning errors in the NTREX sentences that were not trained on."""
        errors: defaultdict[str, list[tuple[Example, Example]]] = defaultdict(list)
        for name in NTREX_LANGUAGES:
            sides = (
                sources.read_ntrex_lines(self.data, n)[sources.NTREX_TRAINING_LINES :]
                for n in ("eng", name)
            )
            examples = [label_correct(*pair) for pair in zip(*sides, strict=True)]
            generator = GrossErrorGenerator(
                examples, ("en", sources.LOCALES[name][:2]), random.Random(name)
            )
            for kind in generator.kinds.keys() - {"similar string"}:
                generator.rng.seed(f"{name} {kind}")
                errors[kind] += generator.make_errors(kind, ERROR_COUNT)
        kinds = sorted(errors)
        correct, wrong = self.compare_errors([pair for kind in kinds for pair in errors[kind]])
        boundaries = np.cumsum([len(errors[kind]) for kind in kinds])
        yield ["Error", "Rows", "Ranked below the real translation"]
        for kind, outcomes in zip(kinds, np.split(correct < wrong, boundaries), strict=False):
            yield [kind, str(len(outcomes)), format_proportion(outcomes.tolist())]


TABLES = ("hter", "mqm", "strings", "errors", "ccmt")
EXTRA_HEAD_TABLES = ("critical", "severity")


def main(name: str, data: Path, tables: Sequence[str]) -> None:
    engine = InferenceEngine(load_model(name).to(select_devices(1)[0]))
    print(engine.format_signature(name), "\n")
    for table in tables or TABLES + EXTRA_HEAD_TABLES * bool(engine.model.extra_outputs):
        rows = getattr(ModelCard(engine, data), f"measure_{table}")()
        print_table(next(rows), rows)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), sys.argv[3:])
