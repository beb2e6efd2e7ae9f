"""The Python API. It imports neither COMET nor, until a model is loaded, torch.

>>> import comet_sauqe
>>> scorer = comet_sauqe.load("sau-ensemble")
>>> (estimate,) = scorer.score([("Good morning.", "Guten Morgen.")], words=True)
"""

import threading
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import batched, count
from pathlib import Path

from comet_sauqe.checks.verdict import Checker
from comet_sauqe.errors import SauqeError
from comet_sauqe.estimate import Estimate
from comet_sauqe.inference.chunking import CHUNK_SIZE
from comet_sauqe.io.lines import check_segment_text
from comet_sauqe.segment import Segment
from comet_sauqe.storage.names import DEFAULT_MODEL

# One call uses every core, and torch's thread count is a setting of the whole process.
_INFERENCE_LOCK = threading.Lock()


class Scorer:
    """A loaded model. Threads may share one, and their calls are serialized. See `load`."""

    def __init__(
        self,
        model: str | Path = DEFAULT_MODEL,
        *,
        precision: str = "auto",
        gpu: bool = True,
        target_language: str | None = None,
        glossary: str | Path | None = None,
    ) -> None:
        self._checker = Checker.load(target_language, glossary)

        from comet_sauqe.inference.devices import select_devices
        from comet_sauqe.inference.engine import InferenceEngine
        from comet_sauqe.models.registry import load_model

        with _INFERENCE_LOCK:
            self._engine = InferenceEngine(load_model(model).to(select_devices(gpu)[0]), precision)
            #: The model, its digest, the precision and the version: all that the scores depend on.
            self.signature: str = self._engine.format_signature(str(model))

    def score(
        self,
        pairs: Iterable[tuple[str, str]],
        *,
        words: bool = False,
        target_language: str | None = None,
        glossary: str | Path | None = None,
    ) -> list[Estimate]:
        """Return an estimate for each (source, translation) of `pairs`, in order.

        Args:
            pairs: The segments to score.
            words: Whether to tag each word OK or BAD.
            target_language: Overrides the argument of `load` for this call.
            glossary: Overrides the argument of `load`. The file is read on each call.

        Raises:
            SauqeError: If a pair is not two strings or is too long, or an argument is invalid.
        """
        return list(
            self.stream(pairs, words=words, target_language=target_language, glossary=glossary)
        )

    def stream(
        self,
        pairs: Iterable[tuple[str, str]],
        *,
        words: bool = False,
        target_language: str | None = None,
        glossary: str | Path | None = None,
    ) -> Iterator[Estimate]:
        """Yield what `score` returns, reading a few thousand of `pairs` at a time."""
        checker = Checker.load(target_language or self._checker.target_language, glossary)
        checker = replace(checker, glossary=checker.glossary or self._checker.glossary)
        for chunk in batched(map(_build_segment, count(1), pairs), 4 * CHUNK_SIZE):
            with _INFERENCE_LOCK:
                estimates = self._engine.score(chunk, words=words, checker=checker)
            yield from estimates


def load(
    model: str | Path = DEFAULT_MODEL,
    *,
    precision: str = "auto",
    gpu: bool = True,
    target_language: str | None = None,
    glossary: str | Path | None = None,
) -> Scorer:
    """Load a model for scoring.

    Args:
        model: Its name or its directory.
        precision: auto, int8, fp16, bf16 or fp32.
        gpu: Whether to use a GPU if there is one.
        target_language: The language of the translations, such as "de", for the rule checks.
        glossary: The path of a CSV, TSV or TBX file of required terms.

    Raises:
        SauqeError: If the model, the precision, the language or the glossary is invalid.
    """
    return Scorer(
        model, precision=precision, gpu=gpu, target_language=target_language, glossary=glossary
    )


def _build_segment(number: int, pair: object) -> Segment:
    match pair:
        case (str() as src, str() as mt):
            for text in src, mt:
                check_segment_text(text, f"pair {number}")
            return Segment(src, mt)
    raise SauqeError(f"pair {number} must be a source and a translation as text, not {pair!r:.80}")
