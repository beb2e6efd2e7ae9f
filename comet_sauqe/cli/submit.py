"""Score test sets, and write the predictions as a submission to WMT's quality estimation task.

Layout 2021 has predictions.txt, with HTER, and for a model that tags words predictions_mt.txt,
predictions_gaps.txt and predictions_src.txt. Layouts 2022 and 2023 have sentences.zip, in which
higher is better, and words.zip. Tags are for the text's space-separated tokens.

Examples: sauqe submit -s test.src -t test.mt --pair en-de --method sau -o submission
          sauqe submit --layout 2023 --method sau -o submission \\
            --pair en-de -s de.src -t de.mt --pair zh-en -s zh.src -t zh.mt
"""

import logging
import shutil
from argparse import ArgumentParser, Namespace
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from comet_sauqe.cli.arguments import add_encoding_argument, add_model_arguments, build_session
from comet_sauqe.data.submissions import (
    LAYOUTS,
    METADATA_FILE,
    SCORES,
    format_score_lines,
    format_tag_lines,
)
from comet_sauqe.errors import SauqeError
from comet_sauqe.io.atomic import check_new_directory, replace_atomically, write_lines
from comet_sauqe.io.lines import read_aligned
from comet_sauqe.segment import Segment
from comet_sauqe.text.languages import parse_language_pair
from comet_sauqe.text.tags import SOURCE_WORDS

if TYPE_CHECKING:
    from comet_sauqe.jobs.session import ScoringSession

logger = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    """Add this command's flags to `parser`."""
    for flags, value_type, help_text in [
        (["--pair"], str, "source and target language, such as en-de; one for each test set"),
        (["-s", "--source"], Path, "a file for each pair, one segment a line"),
        (["-t", "--translation"], Path, "a file of MT for each pair, one segment a line"),
    ]:
        parser.add_argument(
            *flags, type=value_type, nargs="+", action="extend", required=True, help=help_text
        )
    parser.add_argument("--method", required=True, help="a name for the system")
    parser.add_argument(
        "--layout", choices=LAYOUTS, default="2021", help="the task's year (default: %(default)s)"
    )
    parser.add_argument("--team", help=f"for {METADATA_FILE} (default: the method)")
    parser.add_argument("--description", help=f"for {METADATA_FILE} (default: the signature)")
    parser.add_argument("-o", "--output", type=Path, required=True, help="a new directory")
    add_encoding_argument(parser)
    add_model_arguments(parser)


def run(args: Namespace) -> None:
    """Score each test set, and write the submission directory atomically."""
    if args.method.split() != [args.method]:
        raise SauqeError(f"--method must be a name without spaces, but is {args.method!r}")
    check_new_directory(args.output)
    test_sets, layout = _read_test_sets(args), LAYOUTS[args.layout]
    session = build_session(args, words=None)
    lines_by_kind: dict[str, list[str]] = defaultdict(list)
    for pair, segments in test_sets.items():
        for kind, lines in _predict_lines(args, session, pair, segments):
            lines_by_kind[kind].extend(lines)

    model = session.engine.model
    header = [
        str(sum(parameter.nbytes for parameter in model.parameters())),
        str(sum(parameter.numel() for parameter in model.parameters())),
        str(len(getattr(model, "members", [model]))),
    ][: layout.header_line_count]
    metadata = args.team or args.method, args.description or session.signature
    with replace_atomically(args.output) as output_directory:
        for kind, body in lines_by_kind.items():
            path = output_directory / layout.paths[kind]
            write_lines(path, header + body)
            if layout.is_zipped:
                write_lines(path.with_name(METADATA_FILE), (" ".join(m.split()) for m in metadata))
                shutil.make_archive(str(path.parent), "zip", path.parent)
    logger.info("Wrote %s.", args.output)


def _read_test_sets(args: Namespace) -> dict[str, list[Segment]]:
    if not len(args.pair) == len(args.source) == len(args.translation):
        raise SauqeError(
            f"each --pair needs one -s and one -t, but there are {len(args.pair)} pairs, "
            f"{len(args.source)} sources and {len(args.translation)} translations"
        )
    test_sets = {}
    for name, *paths in zip(args.pair, args.source, args.translation, strict=True):
        if (pair := "-".join(parse_language_pair(name))) in test_sets:
            raise SauqeError(f"--pair {pair} is given twice")
        test_sets[pair] = list(map(Segment, *read_aligned(*paths, encoding=args.encoding)))
        if not test_sets[pair]:
            raise SauqeError(f"{paths[0]} is empty")
    return test_sets


def _predict_lines(
    args: Namespace, session: "ScoringSession", pair: str, segments: Sequence[Segment]
) -> Iterator[tuple[str, Iterator[str]]]:
    """Yield the lines of one language pair for SCORES, and for each kind of tag."""
    from comet_sauqe.data.predicted_tags import project_tags_to_tokens

    layout, estimates = LAYOUTS[args.layout], session.score(segments)
    values = (
        e.hter if layout.scores_are_hter and e.hter is not None else e.score for e in estimates
    )
    yield SCORES, format_score_lines(pair, args.method, values)
    for kind in session.engine.model.thresholds.keys() & layout.paths.keys():
        texts = [segment.src if kind == SOURCE_WORDS else segment.mt for segment in segments]
        tags = [
            project_tags_to_tokens(estimate, [kind], text, pair)[kind]
            for estimate, text in zip(estimates, texts, strict=True)
        ]
        yield kind, format_tag_lines(pair, args.method, kind, texts, tags)
