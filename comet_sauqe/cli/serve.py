"""Keep a model loaded, and score segments over HTTP.

POST /score takes {"segments": [{"src": ..., "mt": ...}]}. GET /openapi.json describes the rest.
An address other than loopback needs a bearer token in the environment variable SAUQE_TOKEN.

Example: sauqe serve --model sau-fast --port 8000
"""

import os
from argparse import ArgumentParser, Namespace

from comet_sauqe.cli.arguments import add_model_arguments, build_session, parse_positive_int


def add_arguments(parser: ArgumentParser) -> None:
    """Add the flags of `sauqe serve`."""
    parser.add_argument("--host", default="127.0.0.1", help="the address to bind (%(default)s)")
    parser.add_argument("--port", type=int, default=8000, help="0 selects a free one (%(default)s)")
    parser.add_argument(
        "--max-queue",
        type=parse_positive_int,
        default=5000,
        metavar="SEGMENTS",
        help="reject requests while this many segments are waiting (%(default)s)",
    )
    add_model_arguments(parser)


def run(args: Namespace) -> None:
    """Serve until the process is interrupted."""
    from comet_sauqe.server.access import TOKEN_VARIABLE
    from comet_sauqe.server.app import run_server

    token = os.environ.get(TOKEN_VARIABLE, "")
    run_server(build_session(args), args.host, args.port, token, args.max_queue)
