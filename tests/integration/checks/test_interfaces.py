"""Every interface gives the same findings and verdicts for the same rows."""

import csv
import json
import os
import re
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict
from http.client import HTTPConnection

import pytest

import comet_sauqe
from comet_sauqe.checks.verdict import Checker
from comet_sauqe.jobs.session import ScoringSession
from comet_sauqe.models.calibration import Calibration
from comet_sauqe.models.registry import load_model
from comet_sauqe.storage.model_directory import copy_model
from tests.commands import build_environment, call_command, get_error_message

SOURCE, TRANSLATION = "日月水火山木", "sun moon water fire hill tree"
ROWS = [
    (SOURCE, TRANSLATION, None),
    (f"{SOURCE} 14", f"{TRANSLATION} 14", None),
    (f"{SOURCE} 14", f"{TRANSLATION} 15", "numbers"),
    (f"{SOURCE} %s", TRANSLATION, "placeholders"),
    (f"{SOURCE} www.example.com", f"{TRANSLATION} www.example.org", "links"),
    (SOURCE, "", "length"),
]
PAIRS = [(src, mt) for src, mt, _ in ROWS]
SAMPLES = [{"src": src, "mt": mt} for src, mt in PAIRS]


@pytest.fixture(scope="module")
def lenient_model(models, tmp_path_factory):
    """Every score meets its threshold, so only the rule checks can require a review."""
    model = load_model(models["regressor"])
    model.calibration = Calibration(1, 0, 0.1, 0.1, -1, 1, skip_threshold=1)
    directory = tmp_path_factory.mktemp("lenient") / "model"
    copy_model(model.directory, directory, model.get_calibration_hparams())
    return directory


@pytest.fixture
def files(write):
    return (
        "-s",
        write("s.txt", [row[0] for row in ROWS]),
        "-t",
        write("t.txt", [row[1] for row in ROWS]),
    )


@contextmanager
def start_server(model):
    command = ["sauqe", "serve", "--model", os.fspath(model), "--port=0"]
    with subprocess.Popen(
        command, env=build_environment(), stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            line = next(line for line in process.stderr if "http://127.0.0.1:" in line)
            yield int(line.rpartition(":")[2])
        finally:
            process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=60)[1]


def post_segments(port, segments):
    connection = HTTPConnection("127.0.0.1", port, timeout=60)
    body = json.dumps({"segments": segments})
    connection.request("POST", "/score", body, {"Content-Type": "application/json"})
    with connection.getresponse() as response:
        results = json.load(response)["results"]
    connection.close()
    return results


def parse_json_lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def read_report_verdicts(path):
    page = path.read_text("utf-8")
    fields = json.loads(re.search(r"(?s)const FIELDS = (.*?);", page)[1])
    rows = json.loads(re.search(r'(?s)<script id="data".*?>(.*?)</script>', page)[1])["segments"]
    return [(row[fields.index("findings")], row[fields.index("skipReview")]) for row in rows]


def list_verdicts(results):
    return [(result["findings"], result["skip_review"]) for result in results]


def test_every_interface_gives_the_same_findings_and_verdicts(
    lenient_model, files, tmp_path, write
):
    from comet import load_from_checkpoint

    flags = *files, "--model", lenient_model
    scored = parse_json_lines(call_command("sauqe", "score", *flags))
    expected = list_verdicts(scored)
    assert [([f["check"] for f in findings], skip) for findings, skip in expected] == [
        ([check] if check else [], not check) for *_, check in ROWS
    ]

    assert list_verdicts(map(asdict, comet_sauqe.load(lenient_model).score(PAIRS))) == expected

    with start_server(lenient_model) as port, ThreadPoolExecutor(len(ROWS)) as pool:
        served = list(pool.map(lambda sample: post_segments(port, [sample])[0], SAMPLES))
        assert "cannot listen" in get_error_message("sauqe", "serve", f"--port={port}")
    assert list_verdicts(served) == expected
    assert [r["score"] for r in served] == pytest.approx([r["score"] for r in scored], abs=0.005)

    call_command("comet-score", *flags, "--to_json", tmp_path / "comet.json")
    (results,) = json.loads((tmp_path / "comet.json").read_text("utf-8")).values()
    assert list_verdicts(results) == expected

    metadata = (
        load_from_checkpoint(lenient_model / "checkpoints/model.ckpt").predict(SAMPLES).metadata
    )
    assert list(zip(metadata.findings, metadata.skip_review, strict=True)) == expected

    selected = call_command("sauqe", "select", *flags, "-t", files[-1], "--format=jsonl")
    assert list_verdicts(parse_json_lines(selected)) == expected

    checked = json.loads(
        call_command("sauqe", "check", *files, "--format=json", check=False).stdout
    )
    assert checked == [
        {"file": str(files[-1]), "line": number, **finding}
        for number, (findings, _) in enumerate(expected, 1)
        for finding in findings
    ]

    call_command("sauqe", "report", *flags, "-o", tmp_path / "report.html")
    assert read_report_verdicts(tmp_path / "report.html") == [
        ([[v for key, v in f.items() if key != "text"] for f in findings], skip)
        for findings, skip in expected
    ]

    table = write("rows.csv", ["src,mt", *map(",".join, PAIRS)])
    kept = call_command("sauqe", "filter", table, "--max-hter=1", "--model", lenient_model).stdout
    assert kept.splitlines()[1:] == [f"{src},{mt}" for src, mt, check in ROWS if not check]

    call_command("sauqe", "score", table, "--model", lenient_model, "-o", tmp_path / "copy.csv")
    copy = csv.DictReader((tmp_path / "copy.csv").read_text("utf-8").splitlines())
    assert [(row["sauqe_findings"], row["sauqe_skip_review"] == "yes") for row in copy] == [
        ("; ".join("{check}: {message}".format_map(f) for f in findings), skip)
        for findings, skip in expected
    ]


def test_the_language_and_the_glossary_apply_to_commands_and_the_api(lenient_model, write):
    glossary = write("terms.csv", ["source,target", "payment,Zahlung"])
    pair = "Your payment could not be processed.", "Votre paiement n'a pas pu être traité."
    table = write("rows.csv", ["src,mt", ",".join(pair)])
    command = "sauqe", "score", table, "--model", lenient_model, "--glossary", glossary
    result = call_command(*command, "--target-language=de")
    assert "With findings: 1 (1 language, 1 glossary)." in result.stderr
    settings = {"target_language": "de", "glossary": glossary}
    for estimates in (
        comet_sauqe.load(lenient_model, **settings).score([pair]),
        comet_sauqe.load(lenient_model).score([pair], **settings),
    ):
        assert list_verdicts(map(asdict, estimates)) == list_verdicts(parse_json_lines(result))
    assert "terms.csv" in get_error_message(*command, "-o", glossary)


def test_the_identity_of_a_session_covers_the_settings_of_the_checks(lenient_model, write):
    first, second = (write(f"{term}.csv", ["source,target", f"a,{term}"]) for term in "bc")
    checkers = Checker(), Checker.load("de"), Checker.load(None, first), Checker.load(None, second)
    sessions = (ScoringSession(str(lenient_model), checker=checker) for checker in checkers)
    assert len({json.dumps(session.get_identity()) for session in sessions}) == len(checkers)


def test_check_reports_a_high_hter_with_a_model(lenient_model, write):
    table = write("rows.csv", ["src,mt", f"{SOURCE},{TRANSLATION}", f"{SOURCE},zork zork zork"])
    result = call_command(
        "sauqe", "check", table, "--max-hter=0.3", "--model", lenient_model, check=False
    )
    assert result.returncode == 1
    (line,) = result.stdout.splitlines()
    assert line.startswith(f"{table}:3: hter: the predicted HTER is")
