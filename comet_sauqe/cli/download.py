"""Download a public QE data set.

mlqe-pe has HTER, post-edits and word tags for seven language pairs, in 10 MB of archives named
SPLIT/PAIR-SPLIT.tar.gz. Each file is verified against a pinned checksum. An interrupted download
resumes when the command is run again.

Example: sauqe download mlqe-pe
"""

import logging
import re
from argparse import ArgumentParser, Namespace
from pathlib import Path

from comet_sauqe.errors import SauqeError

logger = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    """Add this command's flags to `parser`."""
    parser.add_argument("dataset", choices=["mlqe-pe"])
    parser.add_argument("-o", "--output", type=Path, help="a directory (default: data/DATASET)")
    parser.add_argument(
        "--base-url", metavar="URL", help="a mirror that has train/, dev/ and test/ under this URL"
    )


def run(args: Namespace) -> None:
    """Download the files that the output directory lacks."""
    from comet_sauqe.data.download import DATASETS, download_file

    dataset = DATASETS[args.dataset]
    base_url = (dataset.base_url if args.base_url is None else args.base_url).rstrip("/")
    if not re.fullmatch(r"https?://([\w.-]+|\[[\da-f:]+\])(:\d{1,5})?(/[!-~]*)?", base_url):
        raise SauqeError(f"--base-url must be an http:// or https:// URL, but is {base_url!r}")
    output_directory = args.output or Path("data", args.dataset)
    for path, digest in dataset.digests.items():
        download_file(f"{base_url}/{path}", output_directory / path, digest)
    logger.info(
        "Verified %d files in %s. %s", len(dataset.digests), output_directory, dataset.credit
    )
