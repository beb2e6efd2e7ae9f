"""Build the features' resources from a parallel corpus.

Example: sauqe quest resources -s corpus.zh -t corpus.en --pair zh-en -o resources
"""

import logging
from argparse import ArgumentParser, Namespace
from pathlib import Path

from comet_sauqe.cli.arguments import add_corpus_arguments, find_corpus_files
from comet_sauqe.cli.quest.inputs import add_tokenized_argument
from comet_sauqe.io.atomic import check_new_directory, replace_atomically
from comet_sauqe.io.formats.document import ReadOptions
from comet_sauqe.io.formats.registry import open_aligned_document
from comet_sauqe.text.languages import parse_language_pair

logger = logging.getLogger(__name__)

_ARPA_TABLES = {
    "source_lm": "source language model",
    "target_lm": "target language model",
    "tag_lm": "target tag language model",
}


def add_arguments(parser: ArgumentParser) -> None:
    """Add the flags of `sauqe quest resources` to `parser`."""
    add_corpus_arguments(parser)
    add_tokenized_argument(parser)
    parser.add_argument(
        "--pipelines",
        nargs=2,
        metavar=("SOURCE", "TARGET"),
        help="spaCy pipelines, or none; by default the small ones that are installed",
    )
    parser.add_argument("--wordnet", type=Path, metavar="NLTK_DATA", help="count words' senses")
    for flag, name in _ARPA_TABLES.items():
        parser.add_argument(
            f"--{flag.replace('_', '-')}", type=Path, metavar="ARPA", help=f"your {name}"
        )
    parser.add_argument("--lexical-table", type=Path, help="lines of: source target probability")


def run(args: Namespace) -> None:
    """Run `sauqe quest resources` with the parsed `args`."""
    languages = parse_language_pair(args.pair)
    check_new_directory(args.output)
    corpora = [
        open_aligned_document(files, ReadOptions(args.encoding))
        for files in find_corpus_files(args)
    ]

    from comet_sauqe.data.qe_data import read_sentences
    from comet_sauqe.data.sentence_keys import compute_sentence_key
    from comet_sauqe.quest.resources.building import ResourceConfig, build_resources

    config = ResourceConfig(
        languages,
        args.tokenized,
        {compute_sentence_key(text) for path in args.exclude for text in read_sentences(path)},
        args.pipelines,
        args.wordnet,
        {name: path for flag, name in _ARPA_TABLES.items() if (path := getattr(args, flag))},
        args.lexical_table,
        args.encoding,
    )
    resources = build_resources(
        ((s.src, s.mt) for corpus in corpora for s in corpus.read_segments()), config
    )
    with replace_atomically(args.output) as directory:
        resources.save(directory)
    logger.info("%s has: %s.", args.output, ", ".join(sorted(resources.available)))
