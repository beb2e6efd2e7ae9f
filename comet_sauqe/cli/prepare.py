"""Turn parallel text into the data that fairseq-train needs for QE Brain's predictor.

The text is cleaned, de-duplicated and encoded with a new SentencePiece vocabulary. What was kept,
and what was dropped and why, is printed and saved as report.json.

Example: sauqe prepare ccmt-parallel --pair zh-en --exclude data/ccmt/zh-en -o runs/parallel
"""

import json
import logging
from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from pathlib import Path

from comet_sauqe.cli.arguments import add_corpus_arguments, find_corpus_files, parse_positive_int
from comet_sauqe.io.atomic import check_new_directory, replace_atomically, write_lines
from comet_sauqe.text.languages import parse_language_pair


def add_arguments(parser: ArgumentParser) -> None:
    """Add the flags of `sauqe prepare` to `parser`."""
    add_corpus_arguments(parser)
    parser.add_argument(
        "--dev",
        type=Path,
        nargs=2,
        action="append",
        default=[],
        metavar=("SOURCE", "TARGET"),
        help="a dev set as text, XML or SGML; by default some pairs are held out",
    )
    parser.add_argument(
        "--vocabulary-size", type=parse_positive_int, default=32000, help="%(default)s"
    )
    parser.add_argument(
        "--max-length", type=parse_positive_int, default=128, help="%(default)s subwords"
    )
    parser.add_argument(
        "--pretrained",
        metavar="ENCODER",
        help="take the subwords and initial embeddings from XLM-R: a hub name or a directory",
    )


def run(args: Namespace) -> None:
    """Run `sauqe prepare` with the parsed `args`."""
    languages = parse_language_pair(args.pair)
    check_new_directory(args.output)
    corpora = find_corpus_files(args)

    from comet_sauqe.data.qe_data import read_sentences
    from comet_sauqe.io.formats.document import ReadOptions
    from comet_sauqe.io.formats.registry import open_aligned_document
    from comet_sauqe.training.predictor_data import PreparationConfig, prepare_data

    logging.getLogger("fairseq").propagate = False  # its import logs installation hints
    dev_sets = [open_aligned_document(files, ReadOptions(args.encoding)) for files in args.dev]
    config = PreparationConfig(
        languages,
        corpora,
        dev=[(s.src, s.mt) for dev in dev_sets for s in dev.read_segments()],
        excluded=[sentence for path in args.exclude for sentence in read_sentences(path)],
        vocabulary_size=args.vocabulary_size,
        max_length=args.max_length,
        encoding=args.encoding,
        pretrained=args.pretrained,
    )
    with replace_atomically(args.output) as output_directory:
        output_directory.mkdir()
        report = json.dumps(asdict(prepare_data(config, output_directory)), indent=2)
        write_lines(output_directory / "report.json", [report])
    print(report)
