"""The heads for MQM, critical errors and severity, and distillation."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest

from comet_sauqe.inference.engine import InferenceEngine
from comet_sauqe.models.ensemble import Ensemble
from comet_sauqe.models.registry import load_model
from comet_sauqe.storage import hub
from comet_sauqe.storage.model_directory import read_tensors
from tests import toy
from tests.commands import CONFIGS, call_command, get_error_message

SOURCE = "日月水火山木"
CORRECT, MINOR, MAJOR = (f"sun moon {word} {word} hill tree" for word in ("water", "blip", "zork"))
PAIRS = [(SOURCE, mt) for mt in (CORRECT, MINOR, MAJOR)]


def write_annotations(path):
    """In the toy language, "zork" is a major error and the other wrong words are minor."""
    lines = []
    for src, mt, _, _ in toy.generate_rows(640, "annotations"):
        spans = [
            {"start": m.start(), "end": m.end(), "severity": "major" if m[0] == "zork" else "minor"}
            for m in re.finditer("|".join(toy.WRONG), mt)
        ]
        lines.append({"src": src, "mt": mt, "annotations": spans, "p_critical": "zork" in mt})
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


@pytest.fixture(scope="module")
def command(encoder, qe_data):
    return (
        *("comet-train", "--cfg", CONFIGS / "sau-quick.yaml", *toy.build_regressor_flags(encoder)),
        *(
            "--sau.validation_data",
            qe_data,
            "--trainer.precision=32-true",
            "--trainer.max_epochs=2",
        ),
    )


@pytest.fixture(scope="module")
def teacher(command, qe_data, tmp_path_factory):
    directory = tmp_path_factory.mktemp("teacher")
    data = f"[{qe_data},{write_annotations(directory / 'mqm.jsonl')}]"
    call_command(*command, "--sau.train_data", data, "--output", directory)
    return directory / "model"


def assert_severity_is_predicted(model):
    correct, minor, major = InferenceEngine(model).estimate_pairs(PAIRS, words=True)
    assert correct.mqm < major.mqm and minor.mqm < major.mqm
    assert max(correct.p_critical, minor.p_critical) < 0.5 < major.p_critical
    assert [word.severity for word in minor.words] == [None, None, "minor", "minor", None, None]
    assert {word.severity for word in major.list_bad_words("words")} == {"major"}


def test_the_heads_learn_from_the_rows_that_have_their_labels(teacher, models):
    assert_severity_is_predicted(load_model(teacher))
    assert_severity_is_predicted(
        Ensemble([load_model(teacher), load_model(models["estimator"])], [9, 1])
    )


def test_the_command_reports_them_only_for_a_model_that_has_them(teacher, models, write):
    files = "-s", write("s", [SOURCE, SOURCE, ""]), "-t", write("t", [MAJOR, "", ""]), "--words"
    major, one_empty, empty = map(
        json.loads, call_command("sauqe", "score", *files, "--model", teacher).stdout.splitlines()
    )
    assert major["words"][2]["severity"] == "major" and "severity" not in major["words"][0]
    assert [(row["mqm"], row["p_critical"]) for row in (one_empty, empty)] == [(25, 1), (0, 0)]
    plain = call_command("sauqe", "score", *files, "--model", models["regressor"]).stdout
    assert not re.search("mqm|p_critical|severity", plain)


def test_a_student_learns_every_head_from_unlabelled_rows(command, teacher, write, tmp_path):
    rows = list(toy.generate_rows(960, "student"))
    unlabelled = write("unlabelled.csv", ["src,mt", *(",".join(row[:2]) for row in rows)])
    labelled = write("labelled.csv", ["src,mt,hter", *(f"{s},{t},{h}" for s, t, _, h in rows[:9])])
    flags = "--sau.train_data", f"[{unlabelled},{labelled}]", "--output", tmp_path / "run"
    assert "has no hter, score or pe column" in get_error_message(*command, *flags)
    call_command(*command, *flags, "--sau.teacher", teacher, "--sau.layers=1")
    student = load_model(tmp_path / "run/model")
    assert_severity_is_predicted(student)
    assert student.provenance["dev"]["pearson"] > 0.8
    assert np.isin(load_model(teacher).trained_on, student.trained_on).all()


def test_fine_tuning_without_their_labels_preserves_the_heads(command, teacher, qe_data, tmp_path):
    flags = "--sau.train_data", qe_data, "--load_from_checkpoint", teacher
    call_command(*command, *flags, "--output", tmp_path)
    assert_severity_is_predicted(load_model(tmp_path / "model"))


def test_mqm_annotations_alone_train_a_model_of_their_penalty(command, tmp_path):
    data = write_annotations(tmp_path / "mqm.jsonl")
    call_command(
        *command,
        "--sau.train_data",
        data,
        "--sau.validation_data=null",
        "--output",
        tmp_path / "run",
    )
    correct, _, major = InferenceEngine(load_model(tmp_path / "run/model")).estimate_pairs(PAIRS)
    assert correct.hter is None and correct.score > major.score


def test_adapters_on_a_hub_encoder_are_saved_alone(
    command, encoder, qe_data, tmp_path, monkeypatch
):
    pretrained = replace(hub.load_pretrained(str(encoder)), revision="abc")
    for module in "storage.hub", "training.regressor_setup":
        monkeypatch.setattr(f"comet_sauqe.{module}.load_pretrained", lambda *_: pretrained)
    flags = "--sau.train_data", qe_data, "--sau.adapter_rank=2", "--sau.layers=1"
    call_command(*command, *flags, "--trainer.max_steps=5", "--output", tmp_path)
    stored = [name for name in read_tensors(tmp_path / "model") if ".encoder." in name]
    assert stored and all(name.endswith((".up", ".down")) for name in stored)
    model = load_model(tmp_path / "model")
    model.detach_base()
    model.save(tmp_path / "whole")
    monkeypatch.undo()
    whole, adapters = (InferenceEngine(m, "fp32") for m in (load_model(tmp_path / "whole"), model))
    assert whole.estimate_pairs(PAIRS) == adapters.estimate_pairs(PAIRS)
