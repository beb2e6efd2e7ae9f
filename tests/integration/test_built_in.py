"""The models that ship. These tests download their encoders."""

import json

import pytest

from comet_sauqe.data.qe_data import read_corpus
from comet_sauqe.inference.devices import HAS_INT8_KERNELS
from comet_sauqe.inference.engine import InferenceEngine
from comet_sauqe.inference.precision import Agreement
from comet_sauqe.io.lines import read_aligned
from comet_sauqe.models.registry import find_component, load_model
from comet_sauqe.models.regressor import Regressor
from comet_sauqe.storage.names import BUILT_IN_MODELS
from tests.commands import CONFIGS, ROOT, call_command

EXAMPLES = [ROOT / f"examples/{name}.txt" for name in ("source", "good", "poor")]
SOURCES, GOOD, POOR = read_aligned(*EXAMPLES)
PAIRS = list(zip(SOURCES * 2, GOOD + POOR, strict=True))
# The HTER of PAIRS in fp32, by model.
PINNED_HTER = json.loads((ROOT / "tests/fixtures/built-in-hter.json").read_bytes())


@pytest.fixture(scope="module", params=sorted(BUILT_IN_MODELS))
def name(request):
    return request.param


@pytest.fixture(scope="module")
def engine(name):
    return InferenceEngine(load_model(name))


def predict_hters(engine, pairs):
    return [estimate.hter for estimate in engine.estimate_pairs(pairs)]


def test_the_weights_stay_under_75_mb():
    sizes = [path.stat().st_size for path in (ROOT / "comet_sauqe/weights").rglob("*")]
    assert 10e6 < sum(sizes) < 75e6


def test_scores_are_the_pinned_ones_in_fp32_and_at_the_default_precision(name, engine):
    exact = predict_hters(InferenceEngine(engine.model, "fp32"), PAIRS)
    assert exact == pytest.approx(PINNED_HTER[name], abs=1e-4)
    together = predict_hters(engine, PAIRS)
    assert together == pytest.approx(PINNED_HTER[name], abs=0.03)
    alone = [predict_hters(engine, [pair])[0] for pair in PAIRS]
    assert alone == pytest.approx(together, abs=0.005)


def test_the_recorded_int8_agreement_is_from_enough_rows(name, engine):
    record = find_component(engine.model, Regressor, name).int8_record
    assert record["rows"] >= 1000
    assert Agreement(record["correlation"], record["mean_difference"]).is_acceptable


def test_the_demo_runs_in_int8_on_x86_and_prefers_each_good_translation(name, tmp_path):
    source, *systems = EXAMPLES
    flags = "--model", name, "--gpus=0", "--to_json", tmp_path / "out.json"
    log = call_command("comet-score", "-s", source, "-t", *systems, *flags).stderr
    assert ("|precision:int8|" in log) == HAS_INT8_KERNELS
    good, poor = json.loads((tmp_path / "out.json").read_bytes()).values()
    assert all(g["COMET"] > p["COMET"] for g, p in zip(good, poor, strict=True))


def test_gross_errors_rank_below_a_good_translation(engine):
    source = "In 1987, Margaret did not sell the old house by the river to her brother."
    good = "1987 verkaufte Margaret das alte Haus am Fluss nicht an ihren Bruder."
    corrupted = [
        source,
        "Das Museum öffnet um neun Uhr und schließt um fünf.",
        "1987 verkaufte Margaret das alte Haus",
        good.replace(" am Fluss", " am Fluss" * 5),
        good.replace("1987", "1937"),
        good.replace(" nicht", ""),
    ]
    first, *others = predict_hters(engine, [(source, mt) for mt in (good, *corrupted)])
    assert [mt for mt, hter in zip(corrupted, others, strict=True) if hter <= first] == []


def test_they_give_an_interval_and_every_kind_of_tag(engine):
    pair = "The dog sleeps in the garden.", "Der Bahnhof schläft im Garten."
    (estimate,) = engine.estimate_pairs([pair], words=True)
    assert estimate.interval[0] < estimate.hter < estimate.interval[1]
    assert max(estimate.words, key=lambda word: word.p_bad).text == "Bahnhof"
    assert (len(estimate.gaps), len(estimate.source_words)) == (7, 7)


def test_they_know_their_training_sources_and_no_others(engine, public_data):
    def match_sources(path):
        return engine.model.has_trained_on(row.src for row in read_corpus(path, "dev").rows)

    assert match_sources(public_data / "mlqe-pe/train/et-en-train.tar.gz").mean() > 0.99
    patterns = "mlqe-pe/dev/*.tar.gz", "mlqe-pe/test/*.tar.gz", "ccmt/??-??"
    held_out = [path for pattern in patterns for path in public_data.glob(pattern)]
    assert held_out and [path.name for path in held_out if match_sources(path).any()] == []


def test_an_adapted_model_is_small_and_its_export_scores_the_same(write, tmp_path):
    for suffix, lines in {"source": SOURCES * 2, "target": GOOD + POOR}.items():
        write(f"data/train.{suffix}", lines)
    data = write("data/train.hter", [0.0] * len(GOOD) + [0.6] * len(POOR)).parent
    call_command(
        *("comet-train", "--cfg", CONFIGS / "adapt.yaml", "--output", tmp_path / "run"),
        *("--sau.train_data", data, "--sau.validation_data", data, "--trainer.max_steps=1"),
        "--load_from_checkpoint=sau-fast",
    )
    assert sum(path.stat().st_size for path in (tmp_path / "run").rglob("*")) < 30e6
    call_command("sauqe", "export", tmp_path / "run/model", "-o", tmp_path / "exported")
    assert "base:" not in (tmp_path / "exported/hparams.yaml").read_text()
    adapted, exported = (load_model(tmp_path / path) for path in ("run/model", "exported"))
    assert adapted.provenance["dev"]["pearson"] > 0.6
    expected = predict_hters(InferenceEngine(adapted, "fp32"), PAIRS)
    assert predict_hters(InferenceEngine(exported, "fp32"), PAIRS) == pytest.approx(expected)
