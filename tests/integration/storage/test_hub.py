"""Encoders and shared models, from local directories and from a mock of the hub."""

import errno
import json
import logging
import shutil

import pytest
import torch
from safetensors.torch import load_file, save_file

from comet_sauqe.errors import SauqeError
from comet_sauqe.storage.hub import load_pretrained
from comet_sauqe.storage.model_directory import copy_model
from tests.commands import call_command, get_error_message
from tests.integration.storage.conftest import COMMIT

WRITERS = {
    "safetensors": ("model.safetensors", save_file),
    "bin": ("pytorch_model.bin", torch.save),
}


def convert_encoder(encoder, directory, file_format, shard_count):
    shutil.copytree(encoder, directory, ignore=shutil.ignore_patterns("*.safetensors"))
    tensors, (name, write) = load_file(encoder / "model.safetensors"), WRITERS[file_format]
    prefixes = [f"{index}-" for index in range(shard_count)] if shard_count > 1 else [""]
    weight_map = {key: prefixes[i % shard_count] + name for i, key in enumerate(tensors)}
    for file in set(weight_map.values()):
        write({key: tensors[key] for key in tensors if weight_map[key] == file}, directory / file)
    if shard_count > 1:
        (directory / f"{name}.index.json").write_text(json.dumps({"weight_map": weight_map}))
    return directory


@pytest.fixture
def score_command(write):
    return "comet-score", "-s", write("s", ["日月"]), "-t", write("t", ["sun blip"])


@pytest.mark.parametrize("shard_count", [1, 3])
@pytest.mark.parametrize("file_format", WRITERS)
def test_weight_formats_load_equal_tensors(file_format, shard_count, encoder, hub, tmp_path):
    directory = convert_encoder(encoder, tmp_path / "copy", file_format, shard_count)
    hub["test/encoder"], expected = directory, load_pretrained(str(encoder))
    results = [load_pretrained(str(directory)), load_pretrained("test/encoder")]
    hub.clear()
    results.append(load_pretrained("test/encoder", COMMIT, offline=True))
    assert [result.revision for result in results] == [None, COMMIT, COMMIT]
    for result in results:
        torch.testing.assert_close(result.encoder, expected.encoder, rtol=0, atol=0)
        torch.testing.assert_close(result.lm_head, expected.lm_head, rtol=0, atol=0)


@pytest.mark.parametrize("file_format", WRITERS)
def test_truncated_or_missing_shard_is_named(file_format, encoder, tmp_path):
    directory = convert_encoder(encoder, tmp_path / "copy", file_format, 2)
    (shard,) = directory.glob("1-*")
    for size in 5000, 100, 0:
        shard.write_bytes(shard.read_bytes()[:size])
        with pytest.raises(SauqeError, match=shard.name):
            load_pretrained(str(directory))
    shard.unlink()
    with pytest.raises(SauqeError, match=f"has no {shard.name}"):
        load_pretrained(str(directory))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("test/gated", "is a gated repository"),
        ("test/missing", "nor a repository on the hub"),
        ("test/forbidden", "HTTP 403"),
    ],
)
def test_unavailable_repository_error_gives_cause(name, expected, hub, score_command):
    with pytest.raises(SauqeError, match=expected):
        load_pretrained(name)
    assert expected in get_error_message(*score_command, "--model", name)


def test_repository_without_checkpoint_is_rejected(hub, encoder, score_command):
    hub["test/encoder"] = encoder
    assert "is not a COMET model" in get_error_message(*score_command, "--model=test/encoder")


def test_comet_score_treats_hub_model_like_local_one(hub, models, score_command, tmp_path, caplog):
    hub["test/model"], output = models["ensemble"], tmp_path / "out.json"
    call_command(*score_command, "--model=toy", "--to_json", output)
    expected = output.read_bytes()
    with caplog.at_level(logging.INFO):  # as COMET sets it
        call_command(*score_command, "--model=test/model", "--to_json", output)
    assert "HTTP Request" not in caplog.text
    assert output.read_bytes() == expected


def test_model_storage_path_receives_encoder(hub, encoder, models, score_command, tmp_path):
    hub["test/encoder"], base = encoder, {"name": "test/encoder", "revision": COMMIT}
    copy_model(models["regressor"], tmp_path / "model", {"base": base})
    call_command(
        *score_command, "--model", tmp_path / "model", "--model_storage_path", tmp_path / "store"
    )
    assert list((tmp_path / "store").rglob("model.safetensors"))
    assert not (tmp_path / "hub-cache").exists()


def test_uncached_encoder_is_reported_offline(hub):
    with pytest.raises(SauqeError, match=r"not in the cache .*hub-cache, and the run is offline"):
        load_pretrained("test/encoder", offline=True)


def test_unwritable_cache_error_names_directory(hub, monkeypatch):
    def deny_permission(*_, **__):
        raise PermissionError(errno.EACCES, "Permission denied", "/cache")

    monkeypatch.setattr("comet_sauqe.storage.hub.hf_hub_download", deny_permission)
    with pytest.raises(SauqeError, match=r"/cache: Permission denied.*set HF_HOME"):
        load_pretrained("test/encoder")
