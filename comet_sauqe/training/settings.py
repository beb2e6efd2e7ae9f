"""The settings of `comet-train`. Its flags, its YAML keys and its help all come from here."""

from dataclasses import dataclass
from pathlib import Path

from comet_sauqe.errors import SauqeError
from comet_sauqe.nn.gated_attention import VARIANTS
from comet_sauqe.text.tags import TAG_KINDS, WORDS


@dataclass
class TrainingSettings:
    """Settings of both models.

    Args:
        train_data: QE data to train on: a path, or a list of paths that are mixed.
        validation_data: QE data that chooses the checkpoint, by the mean of the sets' Pearson.
            With null, a tenth of the training data's sources are held out.
        encoding: The encoding of the data's text files, if it is not UTF-8.
        higher_is_better: Whether a higher `score` label is better. HTER needs no such setting.
        chinese_unit: What HTER counts in Chinese translations, char or word. Word-counted data is
            relabelled from its post-edits to give char.
        word_weight: The weight of the loss on each kind of tag. With 0, the model tags nothing.
        tags: The kinds to learn: words, and any of gaps and source_words. By default, all that the
            data has or that can be derived from its post-edits.
        batch_size: Rows in a batch, on each device.
        learning_rate: AdamW's peak rate.
        warmup: The share of the steps over which the rate rises. It then falls to 0.
        weight_decay: AdamW's weight decay.
        patience: Stop after this many validations with no gain.
        checkpoint_minutes: The time between the saves that a killed run resumes from.
    """

    train_data: list[str] | str | None = None
    validation_data: list[str] | str | None = None
    encoding: str | None = None
    higher_is_better: bool | None = None
    chinese_unit: str | None = None
    word_weight: float = 0.0
    tags: list[str] | None = None
    batch_size: int = 8
    learning_rate: float = 2e-6
    warmup: float = 0.06
    weight_decay: float = 0.0
    patience: int | None = None
    checkpoint_minutes: float = 5.0

    def __init_subclass__(cls) -> None:
        """jsonargparse reads one docstring only, so each subclass's must list these too."""
        inherited = str(TrainingSettings.__doc__).partition("Args:")[2]
        cls.__doc__ = str(cls.__doc__).rstrip() + inherited

    def __post_init__(self) -> None:
        self._check_setting("train_data", bool(self.train_data), "a path or a list of paths")
        self._check_setting(
            "chinese_unit", self.chinese_unit in (None, "char", "word"), "char or word"
        )
        for name in ("batch_size", "learning_rate"):
            self._check_setting(name, getattr(self, name) > 0, "above 0")
        self._check_setting("warmup", 0 <= self.warmup <= 1, "from 0 to 1")
        for name in ("weight_decay", "word_weight", "checkpoint_minutes"):
            self._check_setting(name, getattr(self, name) >= 0, "0 or more")
        known = self.tags is None or {WORDS} <= set(self.tags) <= set(TAG_KINDS)
        self._check_setting("tags", known, "a list of words, and any of gaps and source_words")

    @property
    def requested_tags(self) -> list[str]:
        """The kinds of tag to learn, if the data has them."""
        return [kind for kind in TAG_KINDS if self.word_weight and kind in (self.tags or TAG_KINDS)]

    def _check_setting(self, name: str, is_valid: bool, expected: str) -> None:
        if not is_valid:
            raise SauqeError(f"the setting {name} must be {expected}, not {getattr(self, name)!r}")


@dataclass
class RegressorSettings(TrainingSettings):
    """The gated-attention regressor.

    Args:
        pretrained_model: A model of XLM-R's architecture: a name on the hub, or a directory.
        variant: baseline, attention_cat, attention_add, gate_cat, gate_add, attention_gate_cat or
            attention_gate_add.
        dropout: Dropout in the head.
        encoder_dropout: Dropout in the encoder.
        max_length: Training pairs are cut to this many tokens. Scoring never cuts.
        layers: Keep this many of the encoder's layers, and drop those above. With null, all.
        frozen_layers: Freeze the embeddings and this many layers. With null, everything trains.
        frozen_states: A file that keeps the frozen layers' output, for later epochs and runs.
        adapter_rank: Train low-rank adapters in place of the encoder's own weights.
        adapter_boost: The adapters' `up` matrices learn this many times as fast as the rest.
        edit_rate_share: The share of a prediction that is the edit rate which the word and gap
            heads expect. The rest comes from the sentence head.
        mark_narrow_punctuation: Let the encoder see "," in Chinese, where it should be "，".
        ignore_punctuation_spacing: Hide from the encoder the spaces that tokenization puts beside
            punctuation, so that raw and tokenized text get the same score.
        teacher: A model to distil. It labels every training example, for each output that it has.
        teacher_weight: The teacher's share of a target for which the data has a label too.
    """

    pretrained_model: str = "FacebookAI/xlm-roberta-large"
    variant: str = "attention_gate_add"
    dropout: float = 0.4
    encoder_dropout: float = 0.1
    max_length: int = 80
    layers: int | None = None
    frozen_layers: int | None = None
    frozen_states: str | None = None
    adapter_rank: int = 0
    adapter_boost: float = 1.0
    edit_rate_share: float = 0.0
    mark_narrow_punctuation: bool = False
    ignore_punctuation_spacing: bool = False
    teacher: str | None = None
    teacher_weight: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_setting("variant", self.variant in VARIANTS, f"one of {', '.join(VARIANTS)}")
        for name in ("dropout", "encoder_dropout", "edit_rate_share"):
            self._check_setting(name, 0 <= getattr(self, name) < 1, "from 0 to below 1")
        self._check_setting("teacher_weight", 0 <= self.teacher_weight <= 1, "from 0 to 1")
        self._check_setting("max_length", self.max_length >= 6, "6 or more")
        self._check_setting("layers", self.layers is None or self.layers > 0, "above 0")
        self._check_setting("adapter_boost", self.adapter_boost > 0, "above 0")
        if self.frozen_states:
            self._check_setting(
                "frozen_layers", bool(self.frozen_layers), "above 0 for frozen_states"
            )
        for name in ("frozen_layers", "adapter_rank"):
            self._check_setting(name, (getattr(self, name) or 0) >= 0, "0 or more")


@dataclass
class EstimatorSettings(TrainingSettings):
    """QE Brain's Bi-LSTM estimator.

    Args:
        predictor: A checkpoint of `fairseq-train --task qe_brain`. It stays frozen.
        units: LSTM units, both directions together.
        mismatch_only: Read the four mismatch features and no latent ones.
        resources: A directory from `sauqe quest resources`, to add QuEst++'s 17 baseline features.
    """

    batch_size: int = 64
    learning_rate: float = 1e-3
    predictor: str | None = None
    units: int = 128
    mismatch_only: bool = False
    resources: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_setting("units", self.units > 0 and self.units % 2 == 0, "even and above 0")


def parse_paths(setting: list[str] | str | None) -> list[Path]:
    """Return the paths in a setting that holds none, one or a list."""
    names = [setting] if isinstance(setting, str) else setting or []
    return [Path(name).expanduser() for name in names]
