"""Combine models by a weighted mean, and save the result under a name.

The weights are fitted on --dev unless --weights gives them.

Example: sauqe ensemble runs/sau/model runs/qe-brain/model --dev data/ccmt/zh-en --name my-zh-en
"""

import logging
from argparse import ArgumentParser, Namespace
from pathlib import Path

from comet_sauqe.cli.arguments import add_encoding_argument, add_gpus_argument, add_name_arguments
from comet_sauqe.errors import SauqeError
from comet_sauqe.io.atomic import remove_stale_temporaries
from comet_sauqe.storage.names import resolve_save_directory
from comet_sauqe.text.numbers import parse_number

logger = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    """Add the flags of `sauqe ensemble` to `parser`."""
    parser.add_argument("members", nargs="+", metavar="MODEL", help="a name or a directory")
    parser.add_argument("--dev", type=Path, nargs="+", action="extend", default=[], help="QE data")
    parser.add_argument("--weights", nargs="+", help="one for each model, such as 0.7:0.3")
    add_name_arguments(parser)
    add_encoding_argument(parser)
    add_gpus_argument(parser)


def run(args: Namespace) -> None:
    """Run `sauqe ensemble` with the parsed `args`."""
    if not args.dev and not args.weights:
        raise SauqeError("give --dev to fit the weights on, or give --weights")
    directory = resolve_save_directory(args.name, args.replace)

    import numpy as np
    import pandas as pd

    from comet_sauqe.data.qe_data import read_corpus
    from comet_sauqe.inference.devices import select_devices
    from comet_sauqe.models.ensemble import Ensemble, merge_label_scales, normalize_weights
    from comet_sauqe.models.registry import load_model
    from comet_sauqe.training.data import convert_labels
    from comet_sauqe.training.ensembling import DevPredictions, fit_weights

    parts = [part for weight in args.weights or [] for part in weight.split(":")]
    given = [parse_number(part, "--weights") for part in parts]
    given = given and normalize_weights(given, len(args.members))
    corpora = [read_corpus(path, "dev", args.encoding) for path in args.dev]
    members = [load_model(name).to(select_devices(args.gpus)[0]) for name in args.members]
    labels = merge_label_scales(members)
    sets = [
        DevPredictions.from_members(members, convert_labels(corpus, labels)) for corpus in corpora
    ]

    ensemble = Ensemble(members, given or fit_weights(sets))
    remove_stale_temporaries(directory)
    ensemble.save(directory)

    mixtures = [*np.eye(len(members)), np.array(ensemble.weights)]
    columns = {"weight": [*ensemble.weights, 1.0]}
    for corpus, dev in zip(corpora, sets, strict=True):
        columns[f"Pearson on {corpus.name}"] = [
            dev.compute_pearson(weights) for weights in mixtures
        ]
    print(pd.DataFrame(columns, [*args.members, args.name]).to_string(float_format="{:.4f}".format))
    logger.info("Saved in %s. Score with:", directory)
    logger.info("comet-score -s SOURCE -t TRANSLATION --model %s", args.name)
