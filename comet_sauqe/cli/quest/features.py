"""Print features as a tab-separated table, with a row for each sentence, word or document.

Example: sauqe quest features -s src.txt -t mt.txt --resources resources --set baseline17
"""

import csv
import sys
from argparse import ArgumentParser, Namespace

from comet_sauqe.cli.quest.inputs import (
    add_feature_arguments,
    add_text_arguments,
    build_extractor,
    read_texts,
)
from comet_sauqe.io.formats.delimited import escape_formula


def add_arguments(parser: ArgumentParser) -> None:
    """Add the flags of `sauqe quest features` to `parser`."""
    add_text_arguments(parser)
    add_feature_arguments(parser)


def run(args: Namespace) -> None:
    """Run `sauqe quest features` with the parsed `args`."""
    from comet_sauqe.quest.texts import DOCUMENTS

    texts = read_texts(args)
    extractor = build_extractor(args, texts)
    extractor.preload_resources()
    table = csv.writer(sys.stdout, delimiter="\t", lineterminator="\n")
    names = list(map(escape_formula, extractor.names))
    if extractor.level == "word":
        table.writerow(["segment", "position", *names])
        for segment, (_, words) in enumerate(extractor.iterate_word_features(texts)):
            table.writerows([segment, n, *map(escape_formula, row)] for n, row in enumerate(words))
        return
    rows = (
        map("{:.10g}".format, row.tolist()) for row in extractor.compute_matrix(texts) + 0.0
    )  # -0.0 + 0.0 is 0.0
    if extractor.level == "document":
        ids = map(escape_formula, dict.fromkeys(texts.extras[DOCUMENTS]))
        table.writerows(
            [["document", *names], *([i, *row] for i, row in zip(ids, rows, strict=True))]
        )
    else:
        table.writerow(names)
        table.writerows(rows)
