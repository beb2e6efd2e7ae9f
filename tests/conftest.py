"""Fixtures for all tests: tiny stored models, and data in a synthetic language pair."""

import json
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from tests import toy
from tests.commands import call_command

# Each pytest process has one core. More threads would wait for one another in a busy loop.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def sauqe_home(tmp_path_factory):
    """No test reads or writes the user's saved models."""
    with pytest.MonkeyPatch.context() as patch:
        home = tmp_path_factory.mktemp("home")
        patch.setenv("SAUQE_HOME", str(home))
        yield home


@pytest.fixture(scope="session")
def public_data():
    if "SAUQE_DATA" not in os.environ:
        pytest.skip("set SAUQE_DATA to a directory with ccmt/ and mlqe-pe/")
    return Path(os.environ["SAUQE_DATA"])


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    return toy.write_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="session")
def qe_data(tmp_path_factory):
    return toy.write_qe_data(tmp_path_factory.mktemp("qe"))


@pytest.fixture(scope="session")
def models(sauqe_home):
    """Copies of the stored tiny models, by role. The ensemble is saved under the name "toy"."""
    ensemble = shutil.copytree(toy.STORED_MODELS / "ensemble", sauqe_home / "models/toy")
    return {
        "regressor": ensemble / "members/0",
        "estimator": ensemble / "members/1",
        "ensemble": ensemble,
    }


@pytest.fixture(scope="session")
def predictor_checkpoint():
    """The fairseq checkpoint of the predictor inside `models["estimator"]`."""
    return toy.STORED_MODELS / "predictor.pt"


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, list):
            content = "".join(f"{line}\n" for line in content)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def score(models):
    """`sauqe score` with the toy regressor. It returns what was printed, as JSON."""

    def score(*arguments):
        result = call_command("sauqe", "score", *arguments, "--model", models["regressor"])
        return [json.loads(line) for line in result.stdout.split("\n")[:-1]]

    return score
