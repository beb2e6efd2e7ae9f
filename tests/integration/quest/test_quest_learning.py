"""QuEst++'s learners, pipelines and commands."""

import json
import shutil

import numpy as np
import pytest
from sklearn.metrics import f1_score, matthews_corrcoef
from sklearn.model_selection import GridSearchCV

from comet_sauqe.data.splits import make_grouped_folds, rank_groups
from comet_sauqe.evaluation.metrics import compute_pearson
from comet_sauqe.evaluation.tags import compute_error_f1, compute_mcc
from comet_sauqe.inference.engine import InferenceEngine
from comet_sauqe.io.lines import read_lines
from comet_sauqe.models.registry import load_model
from comet_sauqe.quest.learners import grid_search
from comet_sauqe.quest.learners.crf import GRIDS
from comet_sauqe.quest.learners.kernel_model import Scaler
from comet_sauqe.quest.learners.sklearn_learners import LEARNERS, LearningProblem
from tests import toy
from tests.commands import CONFIGS, call_command, get_error_message

RNG = np.random.default_rng(0)
X = RNG.normal(5, 3, (150, 6))
Y = 20 * X[:, 1] - 10 * X[:, 4] + RNG.normal(0, 5, 150)


@pytest.mark.parametrize(
    ("name", "classes"),
    [(k, n) for k, learner in LEARNERS.items() for n in ((2, 3) if learner.is_classifier else [0])],
)
def test_a_kernel_model_predicts_as_scikit_learn_does(name, classes):
    labels = np.digitize(Y[:100], [20, 90][: classes - 1]) if classes else Y[:100]
    problem = LearningProblem(name, X[:100], labels)
    settings = problem.search_hyperparameters(range(100))
    kernel_model = problem.fit_model(settings)
    scaler, (mean, deviation) = (
        Scaler.fit(X[:100]),
        (0, 1) if classes else (labels.mean(), labels.std()),
    )
    model = LEARNERS[name].build_estimator().set_params(**settings)
    model.fit(scaler.transform(X[:100]), labels if classes else (labels - mean) / deviation)
    assert kernel_model.predict(X[100:]) == pytest.approx(
        model.predict(scaler.transform(X[100:])) * deviation + mean, 1e-5
    )
    assert compute_pearson(kernel_model.predict(X[100:]), Y[100:]) > 0.7


@pytest.mark.parametrize("prune", [False, True])
@pytest.mark.parametrize("name", ["svr", "svc", "lasso-lars"])
def test_the_search_agrees_with_scikit_learn(name, prune, monkeypatch):
    monkeypatch.setattr(grid_search, "_MIN_ROWS_TO_PRUNE", 0 if prune else len(X) + 1)
    learner, x = LEARNERS[name], Scaler.fit(X).transform(X)
    y = np.digitize(Y, [20, 90]) if learner.is_classifier else (Y - Y.mean()) / Y.std()
    scoring = "f1_macro" if learner.is_classifier else "neg_root_mean_squared_error"
    order = np.argsort(rank_groups(range(150)))
    folds = make_grouped_folds(range(150), 3)
    search = GridSearchCV(learner.build_estimator(), learner.grid, scoring=scoring, cv=folds)
    assert (
        grid_search.search_grid(learner.build_estimator, learner.grid, scoring, x, y, range(150))
        == search.fit(x[order], y[order]).best_params_
    )


@pytest.mark.parametrize("method", ["randomised-lasso", "extra-trees"])
def test_selection_keeps_the_informative_features(method):
    selected = set(LearningProblem("lasso", X, Y, method).fit_model({}).selected)
    assert {1, 4} <= selected < set(range(6))


def test_folds_never_split_a_group():
    groups = RNG.integers(20, size=100)
    folds = make_grouped_folds(groups.tolist(), 3)
    assert sorted(np.concatenate([test_rows for _, test_rows in folds])) == list(range(100))
    assert not any(
        set(groups[train_rows]) & set(groups[test_rows]) for train_rows, test_rows in folds
    )


def test_word_metrics_agree_with_scikit_learn():
    predicted, gold = RNG.choice(["OK", "OK", "a", "b"], (2, 300))
    assert compute_mcc(predicted != "OK", gold != "OK") == pytest.approx(
        matthews_corrcoef(predicted != "OK", gold != "OK")
    )
    assert compute_error_f1(predicted, gold) == pytest.approx(
        f1_score(gold, predicted, labels=["a", "b"], average="weighted")
    )
    assert compute_mcc([True, True], [True, False]) == 0


def run_quest(*arguments):
    return call_command("sauqe", "quest", *arguments)


@pytest.fixture(scope="module")
def resources(tmp_path_factory, qe_data):
    corpus = toy.write_parallel(tmp_path_factory.mktemp("corpus"), 400)
    flags = "--pair=zh-en", "--pipelines", "none", "none", "--exclude", qe_data
    run_quest("resources", corpus, *flags, "-o", corpus / "resources")
    return "--resources", corpus / "resources"


@pytest.fixture(scope="module")
def trained(tmp_path_factory, resources, qe_data):
    """A word model, and a sentence model on top of it."""
    directory = tmp_path_factory.mktemp("quest")
    common = "train", "--data", qe_data, *resources, "--no-search", "-o"
    run_quest(*common, directory / "words", "--level=word", "--skip-missing")
    run_quest(*common, directory / "sentences", "--lower", directory / "words")
    return directory


def get_text_flags(qe_data, split="dev"):
    return "-s", qe_data / f"{split}.source", "-t", qe_data / f"{split}.target"


def parse_numbers(result):
    return list(map(float, result.stdout.split()))


def read_gold(qe_data, split="dev"):
    return list(map(float, read_lines(qe_data / f"{split}.hter")))


def test_features_prints_a_table(resources, qe_data, write):
    header, *rows = run_quest(
        "features", *get_text_flags(qe_data), *resources, "--set=baseline17"
    ).stdout.splitlines()
    assert header.split("\t")[:2] == ["source_tokens", "target_tokens"]
    assert np.array([row.split("\t") for row in rows], float).shape == (60, 17)
    files = "-s", write("s", ["日"]), "-t", write("t", ["=sun moon"]), "--tokenized"
    words = run_quest("features", *files, *resources, "--set", "word", "source_word").stdout
    assert words == "segment\tposition\tword\tsource_word\n0\t0\t'=sun\tO\n0\t1\tmoon\tB-日\n"


def test_a_missing_requirement_fails_before_any_output(resources, qe_data, tmp_path):
    features = "sauqe", "quest", "features"
    assert "without the source tagger" in get_error_message(
        *features, *get_text_flags(qe_data), *resources, "--set=blackbox79"
    )
    assert "--word-probabilities" in get_error_message(
        *features, *get_text_flags(qe_data), "--set=glass-box"
    )
    swapped = "-t", qe_data / "dev.source", "-s", qe_data / "dev.target"
    assert "the target is in Chinese" in get_error_message(*features, *swapped, *resources)
    copy = "--resources", shutil.copytree(resources[1], tmp_path / "copy")
    (copy[1] / "source-counts.safetensors").write_bytes(b"")
    assert "source-counts.safetensors is truncated" in get_error_message(
        *features, *get_text_flags(qe_data), *copy
    )
    (copy[1] / "source-counts.safetensors").unlink()
    assert "without the source counts" in get_error_message(
        *features, *get_text_flags(qe_data), *copy
    )


def test_training_rows_may_not_be_in_the_resources_corpus(resources, write, tmp_path):
    corpus = resources[1].parent
    flags = (
        "-s",
        corpus / "toy.zh",
        "-t",
        corpus / "toy.en",
        "--labels",
        write("y.hter", [0, 1] * 200),
    )
    assert "--exclude" in get_error_message(
        "sauqe", "quest", "train", *flags, *resources, "-o", tmp_path / "m"
    )


@pytest.mark.parametrize("algorithm", GRIDS)
def test_each_crf_learns_several_kinds_of_error(algorithm, qe_data, write, tmp_path):
    def build_tags(split):
        lines = read_lines(qe_data / f"{split}.target")
        return [" ".join(w.upper() if w in toy.WRONG else "OK" for w in x.split()) for x in lines]

    flags = "--labels", write("tags", build_tags("train")), "--set=word", "--learner", algorithm
    run_quest(
        "train", *get_text_flags(qe_data, "train"), *flags, "--no-search", "-o", tmp_path / "model"
    )
    predicted = run_quest(
        "predict", *get_text_flags(qe_data), "--model", tmp_path / "model"
    ).stdout.split()
    assert compute_error_f1(predicted, " ".join(build_tags("dev")).split()) > 0.9


def test_a_pipeline_scores_through_every_interface(trained, qe_data, models, tmp_path):
    model = "--model", shutil.copytree(trained / "sentences", tmp_path / "copy")
    predicted = parse_numbers(run_quest("predict", *get_text_flags(qe_data), *model))
    assert compute_pearson(predicted, read_gold(qe_data)) > 0.9
    scored = parse_numbers(
        call_command("sauqe", "score", *get_text_flags(qe_data), *model, "--format=hter")
    )
    assert scored == pytest.approx(predicted, abs=1e-6)
    assert (
        f"score: {1 - predicted[0]:.4f}"
        in call_command("comet-score", *get_text_flags(qe_data), *model).stdout.splitlines()[0]
    )

    call_command(
        "sauqe", "ensemble", models["regressor"], model[1], "--weights=1:3", "--name=with-quest"
    )
    neural, mixed = (
        np.array(
            parse_numbers(
                call_command(
                    "sauqe", "score", *get_text_flags(qe_data), "--model", name, "--format=hter"
                )
            )
        )
        for name in (models["regressor"], "with-quest")
    )
    shutil.rmtree(load_model("with-quest").directory)
    assert mixed == pytest.approx((neural + 3 * np.array(predicted)) / 4, abs=1e-5)
    assert "quest predict" in get_error_message(
        "sauqe", "score", *get_text_flags(qe_data), "--model", trained / "words"
    )


def test_an_overfitted_lower_model_does_not_leak_labels(qe_data, write, tmp_path):
    """The tags are random, so only a leak could let them predict the share of bad words."""
    rng, lines = np.random.default_rng(1), [f"a{n} b{n} c{n} d{n}" for n in range(200)]
    bad = rng.random((200, 4)) < 0.4
    files = "-s", write("s", lines), "-t", write("t", lines), "--no-search"
    tags = write("tags", [" ".join(np.where(row, "BAD", "OK")) for row in bad])
    run_quest(
        "train", *files, "--labels", tags, "--set=word", "--learner=ap", "-o", tmp_path / "words"
    )
    upper = "train", *files, "--labels", write("y.hter", list(bad.mean(axis=1))), "--set=word-tags"
    run_quest(*upper, "--lower", tmp_path / "words", "-o", tmp_path / "fair")
    run_quest(*upper, "--word-tags", tags, "-o", tmp_path / "gold")
    fair, leaky = (
        load_model(tmp_path / n).provenance["metrics"]["Pearson"] for n in ("fair", "gold")
    )
    assert fair < 0.2 and leaky > 0.95


def test_a_neural_lower_model_must_not_overlap_the_training_rows(
    models, resources, qe_data, tmp_path
):
    train = (
        "quest",
        "train",
        *resources,
        "--lower",
        models["ensemble"],
        "--learner=lasso",
        "-o",
        tmp_path / "m",
    )
    assert "320 of these 320 rows" in get_error_message("sauqe", *train, "--data", qe_data)
    importance = call_command("sauqe", *train, "--data", qe_data / "dev").stdout.splitlines()
    assert "_word" in importance[1]
    assert (
        compute_pearson(
            parse_numbers(
                run_quest("predict", *get_text_flags(qe_data, "train"), "--model", tmp_path / "m")
            ),
            read_gold(qe_data, "train"),
        )
        > 0.8
    )
    assert "choose another" in get_error_message("sauqe", *train, "--data", qe_data / "dev")


def test_a_document_model_predicts_each_document(
    trained, resources, qe_data, write, score, tmp_path
):
    ids = {
        split: write(split, [f"d{n // 5}" for n in range(rows)])
        for split, rows in (("train", 320), ("dev", 60))
    }
    means = {split: np.reshape(read_gold(qe_data, split), (-1, 5)).mean(axis=1) for split in ids}
    run_quest(
        *(
            "train",
            *get_text_flags(qe_data, "train"),
            *resources,
            "--level=document",
            "--set=baseline17",
        ),
        *("--documents", ids["train"], "--labels", write("documents.hter", list(means["train"]))),
        *("--lower", trained / "sentences", "--learner=lasso", "-o", tmp_path / "model"),
    )
    dev = *get_text_flags(qe_data), "--documents", ids["dev"]
    predicted = parse_numbers(run_quest("predict", *dev, "--model", tmp_path / "model"))
    assert compute_pearson(predicted, means["dev"]) > 0.9
    first = json.loads(
        call_command("sauqe", "score", *dev, "--model", tmp_path / "model").stdout.splitlines()[0]
    )
    assert (first["document"], first["hter"]) == ("d0", pytest.approx(predicted[0], abs=1e-6))

    for given in dev[1::2]:
        overwriting = "--model", tmp_path / "model", "-o", given
        assert "already used" in get_error_message("sauqe", "score", *dev, *overwriting)

    segments, lengths = (
        score(*get_text_flags(qe_data))[:5],
        [len(x.split()) for x in read_lines(dev[3])[:5]],
    )
    mean = np.average([segment["hter"] for segment in segments], weights=lengths)
    assert score(*dev)[0] == pytest.approx(
        {"document": "d0", "segments": 5, "score": 1 - mean, "hter": mean}
    )
    assert "train has 320 lines" in get_error_message(
        "sauqe", "score", *get_text_flags(qe_data), "--documents", ids["train"]
    )


def test_columns_train_without_text_on_numbers_or_classes(write, tmp_path):
    columns = (
        "--columns",
        write("x.tsv", ["\t".join("abcdef"), *("\t".join(map(str, row)) for row in X)]),
    )
    train = (
        "quest",
        "train",
        *columns,
        "--no-search",
        "-o",
        tmp_path / "model",
        "--replace",
        "--labels",
    )
    assert "--labels-are" in get_error_message("sauqe", *train, write("y", list(Y)))
    importance = call_command(
        "sauqe", *train, tmp_path / "y", "--labels-are=higher-is-better"
    ).stdout
    assert [line.split("\t")[0] for line in importance.splitlines()[1:3]] == [
        "column b",
        "column e",
    ]
    classes = np.where(Y > 50, "keep it", "redo")
    call_command("sauqe", *train, write("y", list(classes)), "--labels-are=classes")
    predicted = run_quest("predict", *columns, "--model", tmp_path / "model").stdout.splitlines()
    assert np.mean(classes == predicted) > 0.9


def test_the_row_count_of_columns_keeps_trailing_empty_lines(write):
    columns, tags = write("x.tsv", ["1", "2"]), write("tags", ["OK BAD", "", ""])
    rows = run_quest("features", "--columns", columns, "--word-tags", tags).stdout.splitlines()
    assert len(rows) == 1 + 2


def test_qe_brain_uses_the_baseline_features(predictor_checkpoint, resources, qe_data, tmp_path):
    call_command(
        *(
            "comet-train",
            "--cfg",
            CONFIGS / "qe-brain.yaml",
            "--output",
            tmp_path,
            "--trainer.max_epochs=1",
        ),
        *("--qe_brain.predictor", predictor_checkpoint, "--qe_brain.units=8"),
        *("--qe_brain.train_data", qe_data, "--qe_brain.validation_data", qe_data),
        *("--qe_brain.resources", resources[1]),
    )
    model, pairs = load_model(tmp_path / "model"), [row[:2] for row in toy.generate_rows(60, "dev")]
    with_features = [estimate.hter for estimate in InferenceEngine(model).estimate_pairs(pairs)]
    assert compute_pearson(with_features, read_gold(qe_data)) == pytest.approx(
        model.provenance["dev"]["pearson"], abs=1e-4
    )
    model.estimator.extra_scale.zero_()
    assert [
        estimate.hter for estimate in InferenceEngine(model).estimate_pairs(pairs)
    ] != pytest.approx(with_features, abs=1e-3)
