"""Write QE Brain's latent and mismatch features to a Parquet file, one record for each row.

Example: sauqe export-features -s src.txt -t mt.txt --model checkpoint_best.pt -o features.parquet
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from comet_sauqe.cli.arguments import (
    add_encoding_argument,
    add_gpus_argument,
    add_source_argument,
    add_translation_argument,
)
from comet_sauqe.io.atomic import check_outputs
from comet_sauqe.io.lines import read_aligned
from comet_sauqe.storage.names import DEFAULT_MODEL, find_model


def add_arguments(parser: ArgumentParser) -> None:
    """Add the flags of `sauqe export-features` to `parser`."""
    add_source_argument(parser, required=True)
    add_translation_argument(parser)
    parser.add_argument(
        "--model",
        default=DEFAULT_MODEL,
        help="a fairseq checkpoint of a predictor, or a model that holds one (%(default)s)",
    )
    parser.add_argument("-o", "--output", type=Path, required=True, help="the Parquet file")
    add_encoding_argument(parser)
    add_gpus_argument(parser)


def run(args: Namespace) -> None:
    """Run `sauqe export-features` with the parsed `args`."""
    check_outputs([args.output], [args.source, args.translation, Path(args.model)])
    sources, translations = read_aligned(args.source, args.translation, encoding=args.encoding)

    from comet_sauqe.inference.devices import select_devices
    from comet_sauqe.jobs.feature_export import export_features
    from comet_sauqe.models.predictor import TextPredictor
    from comet_sauqe.models.qe_brain import QEBrain
    from comet_sauqe.models.registry import load_component

    if Path(args.model).is_file() and not find_model(args.model):
        predictor = TextPredictor.from_fairseq(Path(args.model))
    else:
        predictor = load_component(args.model, QEBrain).predictor
    pairs = list(zip(sources, translations, strict=True))
    export_features(predictor.to(select_devices(args.gpus)[0]), pairs, args.output)
