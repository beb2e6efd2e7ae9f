"""The scale of a model's labels and predictions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class LabelScale:
    """The kind of label that a model was trained on. The defaults describe HTER."""

    kind: str = "hter"  # or "score", on the user's own scale
    chinese_unit: str | None = None  # "char" or "word"; None if no translation was Chinese
    best: float = 0.0  # the two ends of the scale
    worst: float = 1.0

    @classmethod
    def from_scores(cls, scores: Sequence[float], higher_is_better: bool) -> Self:
        """Return the scale that spans `scores`."""
        best, worst = sorted((min(scores), max(scores)), reverse=higher_is_better)
        return cls("score", best=best, worst=worst)

    @property
    def higher_is_better(self) -> bool:
        """Whether a higher label means a better translation."""
        return self.best > self.worst

    def clip(self, value: float) -> float:
        """Return `value` limited to the range of the scale."""
        low, high = (self.worst, self.best) if self.best > self.worst else (self.best, self.worst)
        return low if value < low else high if value > high else value

    def convert_to_score(self, value: float) -> float:
        """Convert the predicted label `value` to a score for which higher is better."""
        if self.kind == "hter":
            return 1.0 - value
        return value if self.higher_is_better else -value

    def describe(self) -> str:
        """Return a description of the scale, for messages."""
        if self.kind == "score":
            return f"scores where {'higher' if self.higher_is_better else 'lower'} is better"
        units = {"char": " (Chinese in characters)", "word": " (Chinese in words)"}
        return "HTER" + units.get(self.chinese_unit or "", "")

    def is_compatible_with(self, other: "LabelScale") -> bool:
        """Return whether values on this scale and on `other` can be averaged."""
        units = {self.chinese_unit, other.chinese_unit} - {None}
        same_direction = self.higher_is_better == other.higher_is_better
        return self.kind == other.kind and same_direction and len(units) <= 1
