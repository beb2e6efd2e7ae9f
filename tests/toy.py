"""A synthetic task that tiny models learn in seconds: word-for-word translation with errors."""

import random

from tokenizers import Tokenizer, models, pre_tokenizers, processors

from comet_sauqe.io.atomic import write_lines
from comet_sauqe.text.edits import compute_hter
from comet_sauqe.text.tags import format_tag_line
from tests.commands import ROOT, run_command

ENGLISH = ["sun", "moon", "water", "fire", "hill", "tree", "horse", "fish", "bird", "rain"]
LEXICON = dict(zip("日月水火山木马鱼鸟雨", ENGLISH, strict=True))
WRONG = ["blip", "zork", "quux"]

STORED_MODELS = ROOT / "tests/fixtures/toy"
VOCABULARY_FLAG = "--vocabulary-size=55"
PREDICTOR_FLAGS = [
    *("--width", "32", "--layers", "1", "--heads", "2", "--feed-forward", "32", "--dropout", "0"),
    *("--lr", "0.01", "--warmup-updates", "10", "--max-tokens", "512", "--num-workers", "0"),
]


def build_regressor_flags(encoder):
    return [
        *("--sau.pretrained_model", str(encoder), "--sau.frozen_layers", "null"),
        *("--sau.learning_rate", "0.003"),
    ]


def generate_sentence(rng):
    source = rng.choices(list(LEXICON), k=rng.randint(6, 10))
    return "".join(source), [LEXICON[character] for character in source]


def generate_rows(count, seed):
    """Yield `count` tuples of source, translation, post-edit and HTER."""
    rng = random.Random(seed)
    for _ in range(count):
        source, reference = generate_sentence(rng)
        error_rate = rng.random() * 0.8
        words = [rng.choice(WRONG) if rng.random() < error_rate else word for word in reference]
        yield source, " ".join(words), " ".join(reference), f"{compute_hter(words, reference):.6f}"


def write_qe_data(directory):
    for split, count in (("train", 320), ("dev", 60)):
        columns = zip(*generate_rows(count, split), strict=True)
        for suffix, lines in zip(("source", "target", "pe", "hter"), columns, strict=True):
            write_lines(directory / f"{split}.{suffix}", lines)
        # Each source character is a token, and is BAD if its translation is.
        write_lines(
            directory / f"{split}.source", (" ".join(row[0]) for row in generate_rows(count, split))
        )
        tags = [
            format_tag_line(word in WRONG for word in row[1].split())
            for row in generate_rows(count, split)
        ]
        for suffix in "word_tags", "source_tags":
            write_lines(directory / f"{split}.{suffix}", tags)
    return directory


def write_parallel(directory, count=1200):
    rng = random.Random("parallel")
    pairs = [generate_sentence(rng) for _ in range(count)]
    (directory / "toy.zh").write_text("".join(f"{zh}\n" for zh, _ in pairs), encoding="utf-8")
    (directory / "toy.en").write_text("".join(" ".join(en) + "\n" for _, en in pairs))
    return directory


def build_tokenizer():
    """Return a tokenizer with XLM-R's special tokens, and a subword for each word of the task."""
    special_tokens = ["<s>", "<pad>", "</s>", "<unk>"]
    pieces = [*special_tokens, "▁", *LEXICON, *(f"▁{word}" for word in ENGLISH + WRONG)]
    pieces += "abcdefghijklmnopqrstuvwxyz"
    tokenizer = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], unk_id=3))
    tokenizer.add_special_tokens([*special_tokens, "<mask>"])
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0), False)
    return tokenizer


def write_encoder(directory):
    """Save a random two-layer XLM-R with 64 positions, in transformers' layout."""
    import torch
    from transformers import XLMRobertaConfig, XLMRobertaForMaskedLM

    tokenizer = build_tokenizer()
    torch.manual_seed(0)
    config = XLMRobertaConfig(
        vocab_size=tokenizer.get_vocab_size(),
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=64,
        max_position_embeddings=66,
        type_vocab_size=1,
        initializer_range=0.1,
    )
    XLMRobertaForMaskedLM(config).save_pretrained(directory)
    tokenizer.save(str(directory / "tokenizer.json"))
    return directory


def run_chain(encoder, qe_data, parallel, output, check=True, **variables):
    """Train the tiny models by scripts/chain.sh, which saves the ensemble as "toy-chain"."""
    defaults = {
        "NAME": "toy-chain",
        "REGRESSOR": " ".join(build_regressor_flags(encoder)) + " --trainer.max_epochs 4",
        "PREPARE": VOCABULARY_FLAG,
        "PREDICTOR": " ".join(PREDICTOR_FLAGS) + " --max-epoch 6",
        "ESTIMATOR": "--qe_brain.units 16 --qe_brain.batch_size 16 --qe_brain.learning_rate 0.01",
    }
    command = ROOT / "scripts/chain.sh", "zh-en", qe_data, output, parallel
    return run_command(*command, env=defaults | variables, check=check)
