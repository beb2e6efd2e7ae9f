"""The Python API, and what the commands show in a terminal."""

import os
import pty
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice

import pytest

import comet_sauqe
from comet_sauqe.cli.main import build_parsers
from tests import toy
from tests.commands import build_environment, call_command, run_command

PAIRS = [(src, mt) for src, mt, *_ in toy.generate_rows(40, "api")]


def test_the_api_matches_the_command_without_importing_comet(models, score, write):
    code = f"""import sys, comet_sauqe
(estimate,) = comet_sauqe.load({str(models["regressor"])!r}).score([{PAIRS[0]}])
print(estimate.hter, "comet" in sys.modules)"""
    (expected,) = score("-s", write("s", [PAIRS[0][0]]), "-t", write("t", [PAIRS[0][1]]))
    result = run_command(sys.executable, "-c", code)
    hter, has_comet = result.stdout.split()
    assert (float(hter), has_comet, result.stderr) == (pytest.approx(expected["hter"]), "False", "")


def test_threads_share_a_scorer_and_an_infinite_stream_can_be_read(models):
    scorer = comet_sauqe.load("toy", precision="fp32")
    expected = [estimate.hter for estimate in scorer.score(iter(PAIRS))]
    with ThreadPoolExecutor(8) as pool:
        for offset, estimates in enumerate(
            pool.map(lambda offset: scorer.score(PAIRS[offset:], words=offset % 2), range(32))
        ):
            assert [estimate.hter for estimate in estimates] == pytest.approx(
                expected[offset:], abs=1e-5
            )
    assert [e.hter for e in islice(scorer.stream(cycle(PAIRS)), 80)] == pytest.approx(expected * 2)


@pytest.mark.parametrize("pair", ["ab", ("a", None), ("a", "b", "c"), {"src": "a", "mt": "b"}])
def test_an_input_other_than_two_strings_is_rejected(models, pair):
    with pytest.raises(comet_sauqe.SauqeError, match="pair 2 must be a source and a translation"):
        comet_sauqe.load("toy").score([("a", "b"), pair])


def test_words_are_marked_in_a_terminal_and_control_characters_are_removed(models, write):
    files = (
        "-s",
        write("s", ["日月水火山木"]),
        "-t",
        write("t", ["sun moon zork fire\x07 hill tree"]),
    )
    command = "sauqe", "score", *files, "--words", "--model", models["regressor"], "-q"
    assert (
        call_command(*command, "--format=text").stdout[4:] == "  sun moon [zork] fire  hill tree\n"
    )
    master_fd, terminal_fd = pty.openpty()
    variables = build_environment({"TERM": "xterm", "NO_COLOR": ""})
    result = subprocess.run(
        command, stdout=terminal_fd, stderr=subprocess.PIPE, env=variables, check=True
    )
    assert b"moon \x1b[1;4;31mzork\x1b[0m fire" in os.read(master_fd, 1000) and result.stderr == b""


def test_a_quiet_comet_score_leaves_standard_error_empty(models, write):
    files = "-s", write("s", ["日"]), "-t", write("t", ["sun"])
    assert run_command("comet-score", *files, "--model=toy", "--quiet").stderr == ""


@pytest.mark.parametrize("parser", build_parsers()[1], ids=lambda parser: parser.prog)
def test_every_help_has_an_example(parser):
    assert "Example" in parser.format_help()
