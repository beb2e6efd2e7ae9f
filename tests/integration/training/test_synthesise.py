"""`sauqe synthesise`."""

from itertools import permutations

import pytest

from comet_sauqe.data.qe_data import read_corpus
from comet_sauqe.text.edits import compute_hter
from tests import toy
from tests.commands import call_command, get_error_message


@pytest.fixture
def run_synthesise(encoder, tmp_path):
    def run_synthesise(*flags):
        output = tmp_path / "made.jsonl"
        call_command(
            "sauqe", "synthesise", *flags, "--pair=zh-en", "--masked-lm", encoder, "-o", output
        )
        return read_corpus(output, "train").rows

    return run_synthesise


def test_rows_are_labelled_with_their_own_edit_rate_and_repeat_with_the_seed(
    run_synthesise, tmp_path
):
    corpus = toy.write_parallel(tmp_path, 200)
    rows = run_synthesise(corpus, "--copies=2")
    assert 390 <= len(rows) <= 400 and rows == run_synthesise(corpus, "--copies=2")
    assert [r.label for r in rows] == pytest.approx(
        [compute_hter(r.mt.split(), r.pe.split()) for r in rows], abs=1e-6
    )
    assert all(row.pe == " ".join(toy.LEXICON[c] for c in row.src) for row in rows)
    assert not {word for row in rows for word in row.mt.split()} & set(toy.WRONG)
    heavy = run_synthesise(corpus, "--rate=0.6")
    assert (
        0.05
        < sum(r.label for r in rows) / len(rows)
        < sum(r.label for r in heavy) / len(heavy) - 0.1
    )


def test_excluded_text_stays_out_and_post_edits_come_in(run_synthesise, qe_data, write):
    dev, train = (read_corpus(qe_data, split).rows for split in ("dev", "train"))
    files = "-s", write("s", [r.src for r in dev]), "-t", write("t", [r.pe for r in dev])
    rows = run_synthesise(*files, "--exclude", qe_data, "--post-edits", qe_data, "--gross=0.2")
    sources, training_sources = ({r.src.replace(" ", "") for r in part} for part in (rows, train))
    assert len(rows) > len(train) and sources <= training_sources
    command = "sauqe", "synthesise", *files, "--pair=zh-en", "-o"
    assert "no pairs are left" in get_error_message(
        *command, write("o.jsonl", "kept"), "--exclude", qe_data
    )
    assert "name it .jsonl" in get_error_message(*command, write("o.csv", "kept"))


def test_a_gettext_catalogue_gives_errors_in_short_strings(run_synthesise, write):
    strings = {
        "".join(pair): " ".join(map(toy.LEXICON.get, pair)) for pair in permutations("日月水火", 2)
    }
    entries = [f'msgid "{src}"\nmsgstr "{mt}"\n' for src, mt in strings.items()]
    unfinished = '#, fuzzy\nmsgid "山"\nmsgstr "zork"\n\nmsgid "木"\nmsgstr ""\n'
    rows = run_synthesise(write("en.po", [*entries, unfinished]), "--gross=0.9")
    assert {row.src for row in rows} == set(strings)
    wrong = [row for row in rows if row.extras.get("p_critical") == 1]
    assert wrong and all(row.mt != strings[row.src] and row.label >= 0.35 for row in wrong)
    assert any(row.mt in strings.values() for row in wrong)
