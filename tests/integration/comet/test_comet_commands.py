"""COMET's commands and API, with this package's models."""

import json
import sys
from dataclasses import replace

import pytest
from comet import download_model, load_from_checkpoint
from comet.models import CometModel, str2model

from comet_sauqe.comet.train_arguments import parse_arguments
from comet_sauqe.data.download import DATASETS
from comet_sauqe.errors import SauqeError
from comet_sauqe.estimate import Finding, Word
from comet_sauqe.inference.engine import InferenceEngine
from comet_sauqe.models.registry import load_model
from comet_sauqe.storage.names import read_hparams
from tests import toy
from tests.commands import CONFIGS, call_command, get_error_message, run_command

ROWS = [row for row in toy.generate_rows(40, "commands") if float(row[3]) > 0.3]
SOURCES, POOR, GOOD, _ = map(list, zip(*ROWS, strict=True))


@pytest.fixture
def files(write):
    """Return a source with a BOM, CRLF and a carriage return inside a line, and two systems."""
    source = "\ufeff" + "\r\n".join(SOURCES).replace(SOURCES[0], "\r".join(SOURCES[0]))
    return write("source", source), write("poor", POOR), write("good", GOOD)


@pytest.fixture
def expected(models):
    model = load_model("toy")
    systems = (zip(SOURCES, translations, strict=True) for translations in (POOR, GOOD))
    return [
        [estimate.score for estimate in InferenceEngine(model).estimate_pairs(pairs)]
        for pairs in systems
    ]


def test_python_api_returns_engine_scores(models, expected):
    samples = [{"src": src, "mt": mt} for src, mt in zip(SOURCES, POOR, strict=True)]
    for directory in models.values():
        model = load_from_checkpoint(download_model(str(directory)))
        assert isinstance(model, CometModel)
        assert type(model) is type(
            str2model[read_hparams(directory)["class_identifier"]](model.model)
        )
    prediction = load_from_checkpoint(download_model("toy")).half().predict(samples, gpus=0)
    assert prediction.scores == expected[0]
    assert prediction.system_score == pytest.approx(sum(expected[0]) / len(samples))
    assert prediction.metadata.hter == pytest.approx([1 - score for score in expected[0]])
    with pytest.raises(SauqeError, match="sample 2: mt must be text, not nan"):
        model.predict([samples[0], {"src": "a", "mt": float("nan")}])


def test_comet_score_prints_and_writes_scores(files, expected, tmp_path):
    source, *systems = files
    flags = "--model", "toy", "--gpus", "0", "--quiet", "--to_json", tmp_path / "out.json"
    result = run_command("comet-score", "-s", source, "-t", *systems, *flags)
    assert result.stderr == ""
    assert result.stdout.splitlines()[1] == f"{systems[1]}\tSegment 0\tscore: {expected[1][0]:.4f}"
    written = json.loads((tmp_path / "out.json").read_bytes())
    for system, scores in zip(systems, expected, strict=True):
        assert [row["COMET"] for row in written[str(system)]] == pytest.approx(scores, abs=0.005)
        assert all(row["COMET"] == 1 - row["hter"] for row in written[str(system)])


def test_comet_score_accepts_encoding_only_for_plugin_models(expected, write):
    source = write("source", "\n".join(SOURCES).encode("gb18030"))
    score = "comet-score", "-s", source, "-t", write("poor", POOR)
    assert "line 1: not UTF-8" in get_error_message(*score, "--model=toy")
    output = call_command(*score, "--model=toy", "--gpus=0", "--encoding", "gb18030").stdout
    assert f"Segment 0\tscore: {expected[0][0]:.4f}" in output
    refused = call_command(*score, "--encoding=gb18030", check=False)
    assert "unrecognized arguments: --encoding" in refused.stderr


def test_comet_compare_names_better_system(files, expected, tmp_path):
    source, poor, good = files
    flags = "--model", "toy", "--to_json", tmp_path / "out.json", "--quiet"
    result = call_command("comet-compare", "-s", source, "-t", poor, good, *flags)
    assert f"{good} outperforms {poor}" in result.stdout
    assert result.stderr == ""
    written = json.loads((tmp_path / "out.json").read_bytes())["translations"]
    assert written[0]["scores"] == pytest.approx(expected[0], abs=0.005)


def test_comet_mbr_reranks_with_no_second_model(files, models, write, tmp_path):
    candidates = write("candidates", [mt for pair in zip(POOR, GOOD, strict=True) for mt in pair])
    mbr = "comet-mbr", "-s", files[0], "-t", candidates, "--qe_model=toy", "-o", tmp_path / "best"
    call_command(*mbr, "--num_samples=2", "--rerank_top_k=1", "--gpus=0")
    assert (tmp_path / "best").read_text().splitlines() == GOOD
    message = get_error_message(*mbr, "--num_samples=3", "--rerank_top_k=1")
    assert f"should have {3 * len(GOOD)}, but it has {2 * len(GOOD)}" in message


@pytest.mark.parametrize("command", ["comet-score", "comet-compare"])
def test_invalid_files_are_rejected(command, files, models, write):
    source, poor, good = files
    arguments = command, "--model=toy", "-s", source, "-t", poor
    message = get_error_message(*arguments, write("short", GOOD[:3]))
    assert f"has {len(SOURCES)} lines" in message and "short has 3" in message
    assert "already used" in get_error_message(*arguments, good, "--to_json", good)


@pytest.mark.parametrize("command", ["comet-score", "comet-compare"])
@pytest.mark.parametrize("name", ["sau-ensembel", "runs/a/model", "missing.ckpt"])
def test_unknown_model_name_lists_known_names(command, name, files, models):
    message = get_error_message(command, "-s", files[0], "-t", *files[1:], "--model", name)
    assert name in message and "sau-ensemble" in message and "toy" in message


def score_to_json(directory, *arguments):
    """Run `comet-score` on one system, and return its rows and its standard error."""
    result = call_command(
        "comet-score", *arguments, "--model=toy", "--to_json", directory / "out.json"
    )
    (rows,) = json.loads((directory / "out.json").read_bytes()).values()
    return rows, result.stderr


def test_enable_context_scores_text_after_last_separator(models, write, tmp_path):
    contexts = [f"{SOURCES[1]} </s> {SOURCES[2]} </s> ", f"{GOOD[1]} </s> {GOOD[2]} </s> "]
    plain, _ = score_to_json(tmp_path, "-s", write("s", SOURCES), "-t", write("t", POOR))
    source = write("s", [contexts[0] + line for line in SOURCES])
    translation = write("t", [contexts[1] + line for line in POOR])
    rows, log = score_to_json(tmp_path, "-s", source, "-t", translation, "--enable-context")
    assert "reads no context" in log
    assert [row["COMET"] for row in rows] == [row["COMET"] for row in plain]
    spans = [(row["mt"], span) for row in rows for span in row["errors"]]
    assert spans and all(mt[span["start"] : span["end"]] == span["text"] for mt, span in spans)


def test_json_and_metadata_have_fields_that_are_not_none(models, write, tmp_path, monkeypatch):
    files = "-s", write("s", ["日月火"]), "-t", write("t", ["a b c d"])
    (row,), _ = score_to_json(tmp_path, *files)
    assert "findings" in row and not {"mqm", "p_critical", "skip_review"} & set(row)

    tags = [("BAD", "minor"), ("BAD", "major"), ("OK", None), ("BAD", None)]
    words = [Word("abcd"[i], 2 * i, 2 * i + 1, 0.5, *tag) for i, tag in enumerate(tags)]
    finding = Finding("numbers", "differs")
    fields = {"mqm": 5.0, "p_critical": 0.0, "skip_review": False}
    score = InferenceEngine.score
    monkeypatch.setattr(
        InferenceEngine,
        "score",
        lambda *args, **kwargs: [
            replace(estimate, words=words, findings=[finding], **fields)
            for estimate in score(*args, **kwargs)
        ],
    )
    (row,), _ = score_to_json(tmp_path, *files)
    metadata = load_from_checkpoint(download_model("toy")).predict([row], gpus=0).metadata
    for key, value in (fields | {"findings": [vars(finding)]}).items():
        assert row[key] == value == metadata[key][0]
    assert metadata.error_spans == [row["errors"]]
    assert [(s["text"], s["severity"]) for s in row["errors"]] == [("a b", "major"), ("d", "minor")]


def test_mlqe_pe_config_names_downloaded_files():
    config = str(CONFIGS / "sau-mlqe-pe.yaml")
    settings = parse_arguments("sau", ["--cfg", config]).settings
    downloaded = {f"data/mlqe-pe/{path}" for path in DATASETS["mlqe-pe"].digests}
    assert {settings.train_data, settings.validation_data} <= downloaded


def test_mbrs_scores_and_reranks_with_cometkiwi_metric(expected):
    from mbrs.decoders import DecoderRerank
    from mbrs.metrics import MetricCOMETkiwi

    metric = MetricCOMETkiwi(MetricCOMETkiwi.Config(model="toy", batch_size=4, cpu=True))
    assert metric.scores(POOR, SOURCES).tolist() == pytest.approx(expected[0], abs=0.005)
    decoder = DecoderRerank(DecoderRerank.Config(), metric)
    assert decoder.decode([POOR[0], GOOD[0]], SOURCES[0]).sentence == [GOOD[0]]


@pytest.mark.parametrize(
    "module", ["comet.models.base", "comet.cli.score", "fairseq.dataclass.utils"]
)
def test_hook_ignores_unrelated_package_of_same_name(module, write, tmp_path):
    parts = module.split(".")
    for depth in range(1, len(parts) + 1):
        write("/".join([*parts[:depth], "__init__.py"]), "")
    code = f"import sys, {module}; print(*sys.modules)"
    loaded = run_command(sys.executable, "-c", code, cwd=tmp_path).stdout.split()
    assert module in loaded and "comet_sauqe_hook" in loaded and "comet_sauqe" not in loaded


def test_model_classes_can_be_imported_before_comet():
    code = "import comet_sauqe.comet.models, comet; print(*comet.models.str2model)"
    result = run_command(sys.executable, "-c", code)
    assert "sau_ensemble" in result.stdout
    assert result.stderr == ""
