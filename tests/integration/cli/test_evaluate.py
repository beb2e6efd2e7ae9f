import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import matthews_corrcoef, roc_auc_score

from tests.commands import ROOT, call_command, get_error_message

RNG = np.random.default_rng(0)
GOLD = RNG.random(200).round(1)
CLOSE, FAR = (GOLD + RNG.normal(0, noise, 200).round(4) for noise in (0.1, 0.4))
CLOSE = CLOSE.clip(0, 1)
PENALTIES = (25 * GOLD).round()
ESTIMATES = [
    json.dumps({"score": 1 - hter, "hter": hter, "mqm": 25 * close, "p_critical": close})
    for hter, close in zip(FAR.clip(0, 1), CLOSE, strict=True)
]
FIXTURES = ROOT / "tests/fixtures/evaluation"


def get_report(predictions, gold, *flags):
    files = "--pred", *predictions, "--gold", gold
    return json.loads(
        call_command("sauqe", "evaluate", *files, "--format=json", "--resamples=20", *flags).stdout
    )


@pytest.fixture
def evaluate(write):
    def evaluate_lines(*predictions, gold=GOLD, flags=()):
        files = [write(f"system{index}", list(lines)) for index, lines in enumerate(predictions)]
        return get_report(files, write("gold", list(gold)), "--resamples=300", *flags)

    return evaluate_lines


def test_metrics_and_intervals_agree_with_scipy(evaluate):
    report, reference = evaluate(FAR), stats.pearsonr(FAR, GOLD)
    assert report["pearson"] == pytest.approx(reference.statistic)
    assert report["spearman"] == pytest.approx(stats.spearmanr(FAR, GOLD).statistic)
    assert report["kendall"] == pytest.approx(stats.kendalltau(FAR, GOLD).statistic)
    assert report["mae"] == pytest.approx(np.abs(FAR - GOLD).mean())
    assert report["rmse"] == pytest.approx(np.linalg.norm(FAR - GOLD) / 200**0.5)
    assert report["intervals"]["pearson"] == pytest.approx(
        reference.confidence_interval(), abs=0.03
    )


def test_the_paired_test_separates_only_different_systems(evaluate):
    better, same = (other["minus_first"] for other in evaluate(FAR, CLOSE, FAR)["others"])
    assert better["intervals"]["pearson"][0] > 0 > better["intervals"]["mae"][1]
    assert better["p_values"]["pearson"] < 0.01
    assert (same["pearson"], same["p_values"]["pearson"]) == (0, 1)


def test_repeating_each_source_does_not_narrow_the_interval(evaluate, write):
    sources = "-s", write("sources", list(np.repeat(range(200), 5)))
    repeated = evaluate(np.repeat(FAR, 5), gold=np.repeat(GOLD, 5), flags=sources)
    assert repeated["groups"] == 200
    assert repeated["intervals"]["pearson"] == pytest.approx(evaluate(FAR)["intervals"]["pearson"])


@pytest.mark.parametrize(
    ("lines", "read_as"),
    [
        ([*CLOSE, ""], "number"),
        ([json.dumps([{"hter": h} for h in CLOSE])], "hter"),
        ([json.dumps({"score": 1 - h, "hter": h}) for h in CLOSE], "hter"),
        ([json.dumps({"mt": [{"COMET": 1 - h, "hter": h} for h in CLOSE]}, indent=4)], "hter"),
        ([json.dumps({"mt": [{"COMET": 1 - h} for h in CLOSE]}, indent=4)], "1 - score"),
        (
            [
                *(f"mt\tSegment {i}\tscore: {1 - h:.4f}" for i, h in enumerate(CLOSE)),
                "mt\tscore: 1",
            ],
            "1 - score",
        ),
    ],
    ids=["numbers", "JSON array", "sauqe score", "comet-score JSON", "stock JSON", "comet-score"],
)
def test_every_format_is_compared_as_hter(evaluate, lines, read_as):
    report = evaluate(lines)
    assert (report["quantity"], report["read_as"]) == ("hter", read_as)
    assert report["mae"] == pytest.approx(np.abs(CLOSE - GOLD).mean())


def test_scores_can_be_compared_instead(evaluate):
    lines = [json.dumps({"score": 1 - h, "hter": h}) for h in CLOSE]
    report = evaluate(lines, gold=1 - GOLD, flags=["--quantity=score"])
    assert report["read_as"] == "score" and report["pearson"] > 0.9


def test_a_constant_has_no_correlation(evaluate):
    report = evaluate([0.1] * 200)
    assert report["pearson"] is None and report["intervals"]["spearman"] == [None, None]


def test_the_text_report_and_the_plot(write, tmp_path):
    files = "--pred", write("$a^$", list(FAR)), write("b", list(CLOSE)), "--gold"
    result = call_command(
        "sauqe", "evaluate", *files, write("g", list(GOLD)), "--plot", tmp_path / "p.svg"
    )
    assert f"{stats.pearsonr(FAR, GOLD).statistic:.4f} [" in result.stdout
    assert "Predicted HTER" in (tmp_path / "p.svg").read_text()


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["0.1", "", "0.3"], "pred, line 2: '' is not a number"),
        (["0.1", "1,200", "0.3"], "pred, line 2: the comma in 1,200 may mark decimals or"),
        (['{"hter": 0.1}', '{"hter": 0.', "{}"], "pred, line 2: not valid JSON"),
        (['{"hter": 0.1}', "{}", "{}"], "pred, line 2: hter is missing"),
        (["0.1", "0.2"], "gold has 3 lines but"),
        ([], "pred is empty"),
        (['{"hter": 0.1}', '{"hter": 1.2}', '{"hter": 0}'], "pred, line 2: HTER is a fraction"),
        (["0", "45", "90"], "pred, line 2: 45 is outside HTER's range"),
        (['{"score": -5}', '{"score": -1}', '{"score": 0}'], "pred, line 1: -5 is outside"),
    ],
)
def test_invalid_predictions_are_rejected(write, lines, message):
    files = "--pred", write("pred", lines), "--gold", write("gold", [0, 0.5, 1])
    assert message in get_error_message("sauqe", "evaluate", *files)


def test_the_seed_may_be_zero(evaluate):
    first, second = (evaluate(FAR, flags=[f"--seed={seed}"]) for seed in (0, 1))
    assert first["pearson"] == second["pearson"] and first["intervals"] != second["intervals"]


def test_rows_are_joined_by_id():
    predictions = FIXTURES / "ids-sorted.csv"
    report = get_report([predictions], FIXTURES / "ids-gold.csv", "-s", predictions)
    assert (report["pearson"], report["mae"]) == pytest.approx((1, 0))


def test_predictions_and_sources_without_a_label_are_omitted(write):
    predictions = write("p.jsonl", [json.dumps({"id": n, "hter": n / 10}) for n in (3, 1, 2, 4)])
    gold = write("g.csv", ["id,hter", "1,0.1", "2,0.2", "3,0.3"])
    sources = write("s.csv", ["id,src,mt", "4,a,x", "3,b,x", "2,b,x", "1,b,x"])
    report = get_report([predictions], gold, "-s", sources)
    assert (report["rows"], report["groups"], report["mae"]) == (3, 1, 0)
    assert (
        "Omitted 1 rows"
        in call_command("sauqe", "evaluate", "--pred", predictions, "--gold", gold).stderr
    )


@pytest.mark.parametrize(
    ("ids", "message"),
    [
        ("acd", "lacks 1 of the ids"),
        ("aab", "row 2 repeats the id 'a'"),
        ("a b", "row 2 has no id"),
    ],
)
def test_ids_that_cannot_be_joined_are_rejected(write, ids, message):
    predictions, gold = (
        write(name, ["id,hter", *(f"{key},0.5" for key in keys)])
        for name, keys in (("p.csv", ids), ("g.csv", "abc"))
    )
    assert message in get_error_message("sauqe", "evaluate", "--pred", predictions, "--gold", gold)


@pytest.mark.parametrize(
    ("name", "lines", "flags", "message"),
    [
        ("g", [0, 35], [], "g, line 2: 35 is outside HTER's range"),
        ("g.csv", ["id,hter", "a,0", "b,-0.1"], [], "line 3: HTER is a fraction"),
        ("g.csv", ["id,score", "a,0", "b,-5"], ["--quantity=hter"], "line 3: -5 is outside"),
        ("g.csv", ["id,hter", "a,0", "b,1"], ["--quantity=mqm"], "has hter labels, and no mqm"),
        ("g.csv", ["id,hter", "a,0", "b,1"], ["--gold-column=z"], "z is missing"),
        ("g", [0.2, 0.9], ["--quantity=mqm"], "--gold-direction"),
        ("g", [0, 0.5], ["--quantity=p_critical"], "line 2: 0.5 is not ERR, NOT, 1 or 0"),
    ],
)
def test_labels_on_the_wrong_scale_are_rejected(write, name, lines, flags, message):
    files = "--pred", write("p", ESTIMATES[:2]), "--gold", write(name, lines)
    assert message in get_error_message("sauqe", "evaluate", *files, *flags)


def test_a_score_column_is_not_reported_as_hter(write):
    gold = write("g.csv", ["id,score", *(f"{n},{-p}" for n, p in enumerate(PENALTIES))])
    report = get_report([write("p", ESTIMATES)], gold)
    assert (report["quantity"], report["read_as"]) == ("score", "score")
    assert report["pearson"] == pytest.approx(stats.pearsonr(FAR.clip(0, 1), PENALTIES).statistic)


@pytest.mark.parametrize(
    ("gold", "flags", "direction", "has_errors"),
    [
        (PENALTIES, [], "lower", True),
        (-PENALTIES, [], "higher", True),
        (-stats.zscore(PENALTIES), [], "higher", False),
        (100 - PENALTIES, [], "higher", False),
        (stats.zscore(PENALTIES), ["--gold-direction=lower"], "lower", False),
    ],
)
def test_mqm_is_compared_in_either_direction(evaluate, gold, flags, direction, has_errors):
    report = evaluate(ESTIMATES, gold=gold, flags=["--quantity=mqm", "--resamples=5", *flags])
    assert (report["read_as"], report["gold_direction"]) == ("mqm", direction)
    assert report["spearman"] == pytest.approx(stats.spearmanr(CLOSE, PENALTIES).statistic)
    expected_mae = pytest.approx(np.abs(25 * CLOSE - PENALTIES).mean()) if has_errors else None
    assert report["mae"] == expected_mae


def test_a_model_without_mqm_is_compared_by_its_score(evaluate):
    lines = [json.dumps({"score": 1 - hter}) for hter in CLOSE]
    report = evaluate(lines, gold=PENALTIES, flags=["--quantity=mqm", "--resamples=5"])
    assert (report["read_as"], report["mae"]) == ("-score", None) and report["pearson"] > 0.9


@pytest.mark.parametrize(
    ("template", "flags"),
    [
        ("{label}", []),
        ("{n}\tsrc\tmt\t[0, 1, 1]\t{label}", []),
        ("{bit}", ["--quantity=p_critical"]),
    ],
)
def test_critical_errors_get_auc_and_mcc(write, template, flags):
    is_critical = GOLD > 0.7
    lines = [
        template.format(n=n, bit=int(bit), label="ERR" if bit else "NOT")
        for n, bit in enumerate(is_critical)
    ]
    gold = write("g.tsv" if "\t" in template else "g", lines)
    report = get_report([write("p", ESTIMATES)], gold, "--threshold=0.8", *flags)
    assert (report["quantity"], report["threshold"]) == ("p_critical", 0.8)
    assert report["auc"] == pytest.approx(roc_auc_score(is_critical, CLOSE))
    assert report["mcc"] == pytest.approx(matthews_corrcoef(is_critical, CLOSE >= 0.8))


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "jsonl"])
def test_named_columns_give_system_level_pairwise_accuracy(tmp_path, suffix):
    table = pd.DataFrame({"System": list("aabbcc"), "z": [-1, 0, 1, 2, 3, 4]})
    table["other_qe"] = [0, 1, 5, 6, 2, 3]  # ranks b above c
    path = tmp_path / f"t.{suffix}"
    if suffix == "jsonl":
        table.rename(columns=str.lower).to_json(path, orient="records", lines=True)
    else:
        getattr(table, f"to_{suffix.replace('xlsx', 'excel')}")(path, index=False)
    report = get_report([path], path, "--pred-column=other_qe", "--gold-column=z")
    assert (report["quantity"], report["mt_systems"]) == ("score", 3)
    assert report["pairwise_accuracy"] == pytest.approx(2 / 3)


def test_systems_can_come_from_a_file(evaluate, write):
    flags = "--systems", write("systems", list("abc"))
    report = evaluate([0.3, 0.2, 0.1], gold=[0.5, 0.1, 0.3], flags=flags)
    assert report["pairwise_accuracy"] == pytest.approx(2 / 3)


def test_a_row_of_totals_is_not_a_label_in_a_named_column(write):
    table = write("t.csv", ["id,src,mt,mqm,sauqe_mqm", "1,a,b,0,1", "2,c,d,5,4", "Total,,,5,5"])
    report = get_report([table], table)
    assert (report["quantity"], report["rows"], report["mae"]) == ("mqm", 2, 1)


@pytest.mark.parametrize(
    ("gold_type", "predicted_type", "kind"),
    [("mt", "MT", "words"), ("gap", "GAP", "gaps"), ("source", "SRC", "source_words")],
)
def test_wmt21_gold_files_are_read(write, gold_type, predicted_type, kind):
    def format_lines(type_name, tags):
        return [f"en-de\tm\t{type_name}\t0\t{n}\tw\t{tag}" for n, tag in enumerate(tags.split())]

    gold = write("gold.txt", format_lines(gold_type, "BAD BAD OK"))
    predictions = write("p.txt", [100, 25, *format_lines(predicted_type, "BAD OK OK")])
    assert get_report([predictions], gold)[kind]["mcc"] == pytest.approx(0.5)


def test_span_severities_are_compared_by_character(write):
    words = [
        {"text": text, "start": start, "end": start + 2, "tag": tag, "severity": severity}
        for text, start, tag, severity in [
            ("aa", 0, "BAD", "major"),
            ("bb", 3, "BAD", "minor"),
            ("cc", 6, "OK", None),
            ("dd", 9, "BAD", "minor"),
        ]
    ]
    predictions = write("p.jsonl", [json.dumps({"words": words})])
    lines = ["source\ttarget\tstart_ids\tend_ids\terrors", "s\taa bb cc dd\t0 6\t5 7\tmajor minor"]
    report = get_report([predictions], write("g.tsv", lines), "--quantity=spans")
    actual = [report[name] for name in ("precision", "recall", "f1", "severity_accuracy")]
    assert actual == pytest.approx([3 / 6, 3 / 5, 6 / 11, 1 / 2])
    files = "--pred", predictions, "--gold", write("g.tsv", ["s\tother\t-1\t-1\tno-error"])
    assert "for translation 1 of" in get_error_message(
        "sauqe", "evaluate", *files, "--quantity=spans"
    )
