"""The package installed from a wheel and from a git URL, and used outside the checkout."""

import shutil
import site
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.commands import ROOT, run_command
from tests.toy import STORED_MODELS


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """Return a git repository whose one commit has the working tree's files."""
    directory = tmp_path_factory.mktemp("packaging") / "clone"
    ignored = ".*", "runs", "build", "*.egg-info", "__pycache__", "tests", "benchmarks"

    def list_ignored(parent, names):
        matches = shutil.ignore_patterns(*ignored, "data", "checkpoints")(parent, names)
        return matches if Path(parent) == ROOT else ["__pycache__"]

    shutil.copytree(ROOT, directory, ignore=list_ignored)
    git = "git", "-c", "user.name=test", "-c", "user.email=", "-c", "core.compression=0"
    for arguments in ["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message=Test"]:
        run_command(*git, *arguments, cwd=directory)
    return directory


def list_files(directory):
    files = (path for path in directory.rglob("*") if path.is_file() and path.suffix != ".pyc")
    return {path.relative_to(directory) for path in files}


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_package_scores_and_uninstalls_completely(source, clone, tmp_path):
    python = tmp_path / "env/bin/python"
    venv.create(tmp_path / "env", symlinks=True)
    packages = Path(sysconfig.get_path("purelib", vars={"base": tmp_path / "env"}))
    # A directory that a .pth file names is searched, but its own .pth files are not run.
    (packages / "dependencies.pth").write_text("\n".join(site.getsitepackages()))
    initial_paths = set(packages.iterdir())

    def run_python(*arguments):
        return run_command(python, *arguments, cwd=tmp_path, env={"PYTHONPATH": ""}).stdout

    requirement = f"git+{clone.as_uri()}"
    if source == "wheel":  # built from the sdist
        run_python("-m", "build", "--no-isolation", "--outdir", tmp_path / "dist", clone)
        (requirement,) = tmp_path.glob("dist/*.whl")
    flags = "--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed"
    run_python("-m", "pip", "install", *flags, requirement)
    assert list_files(clone / "comet_sauqe") <= list_files(packages / "comet_sauqe")

    shared = {}
    for name in "configs", "fairseq_plugins", "examples":
        shared[name] = Path(run_python(python.with_name("sauqe"), "path", name).strip())
        assert packages in shared[name].parents
        assert list_files(shared[name]) == list_files(clone / name)
    files = "-s", shared["examples"] / "source.txt", "-t", shared["examples"] / "good.txt"
    comet_score = Path(sys.executable).with_name("comet-score")
    # The built-in weights are among the files compared above, so one run with them is enough.
    model = "sau-ensemble" if source == "wheel" else STORED_MODELS / "ensemble"
    assert "Segment 6" in run_python(comet_score, *files, "--model", model)

    run_python("-m", "pip", "uninstall", "--yes", "comet-sauqe")
    assert {path.name for path in set(packages.iterdir()) - initial_paths} <= {"__pycache__"}
