import numpy as np
import pandas as pd

from tests.commands import call_command, get_error_message

PAIRS = [("日月水", "sun moon water"), ("山", ""), ("日" * 700, "sun " * 700), ("", "fish")]


def run_export(write, model, pairs, output):
    sources, translations = map(list, zip(*pairs, strict=True))
    files = "-s", write("s", sources), "-t", write("t", translations), "-o", output
    call_command("sauqe", "export-features", *files, "--model", model)
    return pd.read_parquet(output)


def test_one_whole_record_for_each_row_in_order(predictor_checkpoint, models, write, tmp_path):
    pairs = PAIRS * 33  # more than one row group
    table = run_export(write, predictor_checkpoint, pairs, tmp_path / "all")
    assert len(table) == len(pairs)
    for (_, mt), record in zip(pairs, table.itertuples(), strict=True):
        assert "".join(record.tokens[1:-1]).replace("▁", " ").strip() == mt.strip()
        latent, mismatch = np.stack(record.latent), np.stack(record.mismatch)
        assert latent.shape == (len(record.tokens), 6 * 32)
        np.testing.assert_allclose(latent[:, : 4 * 32].sum(axis=1), mismatch[:, 0], atol=1e-4)

    alone = run_export(write, "toy", PAIRS[:1], tmp_path / "alone")
    np.testing.assert_allclose(np.stack(alone.latent[0]), np.stack(table.latent[0]), atol=1e-4)


def test_a_model_with_no_predictor_is_refused(models, write, tmp_path):
    files = "-s", write("s", ["a"]), "-t", write("t", ["b"]), "-o", tmp_path / "out"
    export = "sauqe", "export-features", *files, "--model"
    assert "holds 0 models" in get_error_message(*export, models["regressor"])
    assert "is not a checkpoint" in get_error_message(*export, write("junk.pt", "junk"))
    assert not (tmp_path / "out").exists()
