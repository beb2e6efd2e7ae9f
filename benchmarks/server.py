"""Compare `sauqe serve` under concurrent clients on loopback with `sauqe score`.

python -m benchmarks.server DATA [--model NAME]

DATA holds ntrex/. The clients send distinct segments for `--seconds`. `sauqe score` then scores the
same ones, and its start-up time is subtracted, since the server's is not counted either.
"""

import json
import signal
import subprocess
import sys
import time
from argparse import ArgumentParser
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from http.client import HTTPConnection
from itertools import batched
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from benchmarks.checks import read_ntrex, run_sauqe, write_segments
from benchmarks.markdown import print_table
from comet_sauqe.segment import Segment
from comet_sauqe.storage.names import DEFAULT_MODEL

TIMEOUT_SECONDS = 120

Response = tuple[Sequence[Segment], list[float]]  # no scores if the request failed


def run_client(port: int, requests: deque[Sequence[Segment]], deadline: float) -> list[Response]:
    """Send `requests` one at a time on one connection, until `deadline` or until none is left."""
    responses = []
    with closing(HTTPConnection("127.0.0.1", port, timeout=TIMEOUT_SECONDS)) as connection:
        while time.monotonic() < deadline:
            try:
                segments = requests.popleft()
            except IndexError:
                break
            body = json.dumps({"segments": [{"src": s.src, "mt": s.mt} for s in segments]})
            connection.request("POST", "/score", body, {"Content-Type": "application/json"})
            results = json.load(connection.getresponse()).get("results", [])
            responses.append((segments, [result["score"] for result in results]))
    return responses


def measure_server(
    flags: list[str], requests: deque[Sequence[Segment]], client_count: int, seconds: float
) -> tuple[list[Response], float]:
    """Return the responses of a new server to `client_count` clients, and the elapsed seconds."""
    command = [str(Path(sys.executable).with_name("sauqe")), "serve", "--port=0", *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert server.stderr
            for line in server.stderr:
                if "http://127.0.0.1:" in line:
                    break
            else:
                sys.exit(f"sauqe serve exited with status {server.wait()}")
            port = int(line.rpartition(":")[2])
            run_client(port, deque([requests.pop()]), float("inf"))  # warm-up
            start = time.monotonic()
            client = partial(run_client, port, requests, start + seconds)
            with ThreadPoolExecutor(client_count) as pool:
                futures = [pool.submit(client) for _ in range(client_count)]
            return [r for future in futures for r in future.result()], time.monotonic() - start
        finally:
            server.send_signal(signal.SIGINT)


def measure_command(flags: list[str], segments: Sequence[Segment]) -> tuple[list[float], float]:
    """Return the scores of `sauqe score` for `segments`, and the elapsed seconds."""
    with TemporaryDirectory() as directory:
        path = write_segments(Path(directory, "segments.jsonl"), segments)
        start = time.monotonic()
        lines = run_sauqe("score", path, "--format=jsonl", *flags).rstrip("\n").split("\n")
        return [json.loads(line)["score"] for line in lines], time.monotonic() - start


def main() -> None:
    """Print the errors, the largest difference in score, and both throughputs."""
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--precision", default="auto")
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--request-size", type=int, default=1, help="segments in each request")
    args = parser.parse_args()
    flags = ["--model", args.model, "--precision", args.precision]
    corpus = list(read_ntrex(args.data, slice(None)))
    Random(0).shuffle(corpus)
    requests = deque[Sequence[Segment]](batched(corpus, args.request_size))
    responses, server_seconds = measure_server(flags, requests, args.clients, args.seconds)
    segments = [segment for request, scores in responses if scores for segment in request]
    served = [score for _, scores in responses for score in scores]
    _, startup_seconds = measure_command(flags, segments[:1])
    expected, command_seconds = measure_command(flags, segments)
    difference = max(abs(a - b) for a, b in zip(served, expected, strict=True))
    rates = len(segments) / server_seconds, len(segments) / (command_seconds - startup_seconds)
    rows = {
        "Requests": f"{len(responses):,}",
        "Errors": f"{sum(not scores for _, scores in responses):,}",
        "Largest difference in score": f"{difference:.2g}",
        "`sauqe serve`, segments a second": f"{rates[0]:,.1f}",
        "`sauqe score`, segments a second": f"{rates[1]:,.1f}",
        "Ratio": f"{rates[0] / rates[1]:.0%}",
    }
    print_table(["Measure", "Value"], rows.items())


if __name__ == "__main__":
    main()
