"""The gated-attention regressor: its config, its tokenizer, and its model directory."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

import torch
from tokenizers import Regex, Tokenizer, normalizers

from comet_sauqe.data.labels import LabelScale
from comet_sauqe.models.base import LoadContext
from comet_sauqe.models.batching import TokenPair, build_token_pairs
from comet_sauqe.models.extra_outputs import REPORTED_OUTPUTS
from comet_sauqe.models.neural import NetworkOutput, NeuralModel
from comet_sauqe.nn.adapters import is_adapter_tensor, restore_adapters
from comet_sauqe.nn.encoder import EncoderConfig
from comet_sauqe.nn.packing import copy_to_device, pack_ids
from comet_sauqe.nn.regressor import RegressorNetwork
from comet_sauqe.storage.model_directory import CorruptFileError, load_weights, read_tensors
from comet_sauqe.storage.names import CHECKPOINT_FILE
from comet_sauqe.text.tags import GAPS, SOURCE_WORDS, WORDS

SPECIAL_TOKEN_COUNT = 4  # that `join_token_ids` adds
_BOS, _EOS, _UNKNOWN = 0, 2, 3
_TOKENIZER_FILE = "tokenizer.json"
_ENCODER_PREFIX = "network.encoder."
# XLM-R reads "，" as ",", but in Chinese the second is an error. A space distinguishes them.
_BEFORE_NARROW_PUNCTUATION = r"(?<=\p{Han})(?=[,;:?!()])"
# The spaces that Moses-style tokenization adds, which HTER does not count.
_SPACE_BY_PUNCTUATION = r" (?=[.,;:!?)\]।]|%(?![\w(])|['’]\p{L}{1,2}\b)|(?<=[(\[]) "


def join_token_ids(source: list[int], target: list[int]) -> list[int]:
    """Return the encoder's input for a pair: <s> source </s></s> target </s>."""
    return [_BOS, *source, _EOS, _EOS, *target, _EOS]


@dataclass(frozen=True)
class RegressorConfig:
    """The architecture and the scaling of the outputs. The field names are stored in hparams."""

    encoder: EncoderConfig
    variant: str
    tags: list[str]  # the kinds that it has heads for
    # The network predicts (label - mean) / deviation. The deviation is negative if a higher
    # label is better, so that a higher output is always worse, whatever the labels.
    label_mean: float
    label_deviation: float
    # The tags give a second estimate of HTER: `edit_rate_scale` times the expected number of BAD
    # subwords and gaps per subword. `edit_rate_share` is its weight in the prediction.
    edit_rate_share: float = 0.0
    edit_rate_scale: float = 1.0
    marks_narrow_punctuation: bool = False
    ignores_punctuation_spacing: bool = False
    extras: list[str] = field(default_factory=list)  # the other sentence heads


class Regressor(NeuralModel):
    """SAU's regressor.

    If `base` has the `name` and `revision` of an encoder on the hub, the model's own encoder equals
    it apart from adapters, and only the adapters and the heads are saved.
    """

    class_identifier = "sau_regressor"

    def __init__(
        self,
        config: RegressorConfig,
        tokenizer_json: str,
        labels: LabelScale,
        dropout: float = 0.0,
        encoder_dropout: float = 0.0,
    ) -> None:
        super().__init__(labels)
        self.config = config
        self.extra_outputs = [name for name in config.extras if name in REPORTED_OUTPUTS]
        self.base: dict[str, str] | None = None
        self.checkpoint_id = ""  # identifies the file that the weights were loaded from
        self.int8_record: dict[str, Any] | None = None  # see `inference.precision`
        self.tokenizer_json = tokenizer_json
        self.tokenizer = _build_tokenizer(tokenizer_json, config)
        self.network = RegressorNetwork(
            config.encoder, config.variant, config.tags, config.extras, dropout, encoder_dropout
        )

    @property
    def window_size(self) -> int:
        return self.config.encoder.positions - SPECIAL_TOKEN_COUNT

    @property
    def width(self) -> int:
        return self.config.encoder.width

    @property
    def tag_kinds(self) -> list[str]:
        return self.config.tags

    def tokenize(self, pairs: Sequence[tuple[str, str]], spans: bool = True) -> list[TokenPair]:
        encode = self.tokenizer.encode_batch if spans else self.tokenizer.encode_batch_fast
        encoded = encode([text for pair in pairs for text in pair], add_special_tokens=False)
        ids = [_mask_special_ids(text.ids) for text in encoded]
        return build_token_pairs(ids, [text.offsets for text in encoded] if spans else ())

    def forward(self, batch: Sequence[TokenPair]) -> NetworkOutput:
        return self.run_network(self.network, batch)

    def run_network(self, network: RegressorNetwork, batch: Sequence[TokenPair]) -> NetworkOutput:
        """Return the outputs that training fits, computed by `network`, a copy of the model's."""
        ids, packing = pack_ids([join_token_ids(p.source, p.target) for p in batch], self.device)
        standardized, logits, extras = network(ids, packing)
        values = standardized * self.config.label_deviation + self.config.label_mean
        for kind in logits:  # a gap is predicted at the token after it, which may be </s>
            starts = [1 if kind == SOURCE_WORDS else len(pair.source) + 3 for pair in batch]
            indices = packing.find_indices(starts, [pair.count_tags(kind) for pair in batch])
            logits[kind] = logits[kind].index_select(0, indices)
        return NetworkOutput(values, logits, extras)

    def predict_batch(self, network: RegressorNetwork, batch: Sequence[TokenPair]) -> NetworkOutput:
        """Return `run_network`, with the two estimates of HTER averaged."""
        output = self.run_network(network, batch)
        if not (share := self.config.edit_rate_share):
            return output
        edits = torch.zeros_like(output.values)
        for kind in WORDS, GAPS:
            counts = copy_to_device(torch.tensor([p.count_tags(kind) for p in batch]), self.device)
            p_bad = output.logits[kind].sigmoid()
            edits += torch.segment_reduce(p_bad, "sum", lengths=counts, unsafe=True)
        lengths = copy_to_device(torch.tensor([max(1, len(p.target)) for p in batch]), self.device)
        edit_rates = self.config.edit_rate_scale * edits / lengths
        return output._replace(values=output.values.lerp(edit_rates, share))

    def detach_base(self) -> None:
        self.base = None

    def get_tensors(self) -> dict[str, torch.Tensor]:
        if not self.base:
            return self.state_dict()
        return {
            name: tensor.half()
            for name, tensor in self.state_dict().items()
            if is_adapter_tensor(name) or not name.startswith(_ENCODER_PREFIX)
        }

    def write_artifacts(self, directory: Path) -> dict[str, Any]:
        if not self.base:
            (directory / _TOKENIZER_FILE).write_text(self.tokenizer_json, encoding="utf-8")
        hparams = {"regressor": asdict(self.config), "base": self.base, "int8": self.int8_record}
        return {key: value for key, value in hparams.items() if value}

    @classmethod
    def load(cls, context: LoadContext) -> Self:
        directory, hparams = context.directory, context.hparams
        fields = hparams["regressor"]
        config = RegressorConfig(**{**fields, "encoder": EncoderConfig(**fields["encoder"])})
        status, tensors = (directory / CHECKPOINT_FILE).stat(), read_tensors(directory)
        if base := hparams.get("base"):
            from comet_sauqe.storage.hub import load_pretrained

            pretrained = load_pretrained(base["name"], base["revision"], context.offline)
            tokenizer_json, base_tensors = pretrained.tokenizer_json, pretrained.encoder
        else:
            file, base_tensors = directory / _TOKENIZER_FILE, {}
            tokenizer_json = file.read_text(encoding="utf-8", errors="replace")
        with torch.device("meta"):
            model = cls(config, tokenizer_json, LabelScale(**hparams["labels"]))
        used = base_tensors.keys() & model.network.encoder.state_dict().keys()  # not dropped layers
        tensors = {_ENCODER_PREFIX + name: base_tensors[name] for name in used} | tensors
        restore_adapters(model, tensors)
        load_weights(model, tensors, directory)
        model.base, model.int8_record = base, hparams.get("int8")
        # The digest in hparams would not reveal a checkpoint that was replaced by hand.
        model.checkpoint_id = f"{hparams['hash']} {status.st_size} {status.st_mtime_ns}"
        return model


def _mask_special_ids(ids: list[int]) -> list[int]:
    """A "</s>" in the user's text must not act as the separator. Special ids precede <unk>."""
    return [max(token, _UNKNOWN) for token in ids] if ids and min(ids) < _UNKNOWN else ids


def _build_tokenizer(tokenizer_json: str, config: RegressorConfig) -> Tokenizer:
    try:
        tokenizer = Tokenizer.from_str(tokenizer_json)
    except Exception as error:  # the library raises nothing narrower
        raise CorruptFileError(_TOKENIZER_FILE) from error
    tokenizer.no_truncation()
    tokenizer.no_padding()
    steps = []
    if config.ignores_punctuation_spacing:
        steps.append(normalizers.Replace(Regex(_SPACE_BY_PUNCTUATION), ""))
    if config.marks_narrow_punctuation:
        steps.append(normalizers.Replace(Regex(_BEFORE_NARROW_PUNCTUATION), " "))
    if steps:
        original = [] if tokenizer.normalizer is None else [tokenizer.normalizer]
        tokenizer.normalizer = normalizers.Sequence([*steps, *original])
    return tokenizer
