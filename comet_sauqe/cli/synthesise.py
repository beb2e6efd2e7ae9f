"""Make QE data to pre-train on, by adding errors to correct translations.

Words are replaced or inserted by a masked language model, deleted, reordered and misspelt. Each
row is labelled with its HTER against the translation that it was made from. The input is parallel
text, post-edits, or gettext catalogues (.po).

Example: sauqe synthesise corpus/ --pair en-zh --exclude data/ccmt/en-zh -o synthetic.jsonl
"""

import logging
import random
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from itertools import batched, chain
from pathlib import Path

from comet_sauqe.cli.arguments import (
    add_corpus_arguments,
    add_gpus_argument,
    find_corpus_files,
    parse_fraction,
    parse_positive_int,
)
from comet_sauqe.errors import SauqeError
from comet_sauqe.io.atomic import check_outputs
from comet_sauqe.io.formats.registry import detect_format
from comet_sauqe.text.languages import parse_language_pair

logger = logging.getLogger(__name__)

_CHUNK_SIZE = 50_000


def add_arguments(parser: ArgumentParser) -> None:
    """Add the flags of `sauqe synthesise` to `parser`."""
    add_corpus_arguments(parser, output="a .jsonl file, gzipped or not")
    parser.add_argument(
        "--post-edits",
        type=Path,
        nargs="+",
        action="extend",
        default=[],
        metavar="QE_DATA",
        help="also corrupt this training data's post-edits, whatever --exclude says",
    )
    parser.add_argument(
        "--copies", type=parse_positive_int, default=1, help="rows from each pair (1)"
    )
    parser.add_argument(
        "--rate",
        type=parse_fraction,
        default=0.2,
        help="the mean share of words to edit (%(default)s)",
    )
    parser.add_argument(
        "--gross",
        type=parse_fraction,
        metavar="SHARE",
        help="add about this share of rows with gross errors, such as a changed number",
    )
    parser.add_argument("--masked-lm", default="FacebookAI/xlm-roberta-base", help="%(default)s")
    parser.add_argument("--seed", type=parse_positive_int, default=1, help="default: %(default)s")
    add_gpus_argument(parser)


def run(args: Namespace) -> None:
    """Write the synthetic examples."""
    languages = parse_language_pair(args.pair)
    catalogues = [path for path in args.corpora if detect_format(path) == "po"]
    args.corpora = [path for path in args.corpora if path not in catalogues]
    has_parallel_text = args.corpora or args.source or not (args.post_edits or catalogues)
    corpora = find_corpus_files(args) if has_parallel_text else []
    if detect_format(args.output) != "jsonl":
        raise SauqeError(f"{args.output} would hold JSON Lines; name it .jsonl or .jsonl.gz")
    check_outputs([args.output], [*chain(*corpora), *catalogues, *args.post_edits, *args.exclude])

    from comet_sauqe.data.examples import Example, write_examples
    from comet_sauqe.inference.devices import select_devices
    from comet_sauqe.progress import track_progress
    from comet_sauqe.training.synthetic.gross_errors import GrossErrorGenerator
    from comet_sauqe.training.synthetic.labeling import label_correct
    from comet_sauqe.training.synthetic.masked_lm import MaskedLM
    from comet_sauqe.training.synthetic.token_errors import add_hter_labels, corrupt_translations

    pairs = _read_correct_pairs(args, corpora, catalogues)
    model, rng = MaskedLM(args.masked_lm, select_devices(args.gpus)[0]), random.Random(args.seed)

    def generate_examples() -> Iterator[Example]:
        for chunk in batched(pairs, max(1, _CHUNK_SIZE // args.copies)):
            language = languages[1]
            corrupted = corrupt_translations(chunk * args.copies, language, model, rng, args.rate)
            yield from add_hter_labels(corrupted, language)
            if args.gross:
                # Correct examples come too, so that the severity heads see both classes.
                correct = [label_correct(src, mt) for src, mt in chunk]
                generator = GrossErrorGenerator(correct * args.copies, languages, rng)
                errors = generator.sample_errors(round(args.gross * len(corrupted)))
                yield from errors
                yield from rng.sample(correct, min(len(errors), len(correct)))

    write_examples(args.output, track_progress(generate_examples(), None))
    logger.info(
        "Wrote %s. Its labels are made by a program, and are for training only.", args.output
    )


def _read_correct_pairs(
    args: Namespace, corpora: list[tuple[Path, Path]], catalogues: list[Path]
) -> Iterator[tuple[str, str]]:
    from comet_sauqe.data.cleaning import CorpusCleaner
    from comet_sauqe.data.parallel import check_corpus, read_raw_pairs
    from comet_sauqe.data.qe_data import read_corpus, read_sentences
    from comet_sauqe.data.sentence_keys import compute_sentence_key
    from comet_sauqe.training.synthetic.catalogues import read_catalogue_pairs

    edited: dict[tuple[str, str], None] = {}
    for path in args.post_edits:
        own = [(r.src, r.pe) for r in read_corpus(path, "train", args.encoding).rows if r.pe]
        if not own:
            raise SauqeError(f"{path} has no post-edits")
        edited |= dict.fromkeys(own)
    for files in corpora:
        check_corpus(*files, args.encoding)
    cleaner = CorpusCleaner(parse_language_pair(args.pair))
    excluded = list(chain(*map(read_sentences, args.exclude)))
    cleaner.exclude_sentences(excluded, "in the excluded QE data")
    clean = (
        pair for files in corpora for pair in cleaner.clean(read_raw_pairs(*files, args.encoding))
    )
    strings = dict.fromkeys(pair for path in catalogues for pair in read_catalogue_pairs(path))
    excluded_keys = set(map(compute_sentence_key, excluded))
    edited |= {p: None for p in strings if excluded_keys.isdisjoint(map(compute_sentence_key, p))}
    pairs = chain(edited, ((pair.source, pair.target) for pair in clean))
    if (first := next(pairs, None)) is None:
        raise SauqeError(f"no pairs are left after cleaning: {dict(cleaner.dropped)}")
    return chain([first], pairs)
