"""Installs the files outside the package directory. Everything else is in pyproject.toml."""

import shutil
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py

PTH_FILE = "comet_sauqe.pth"
SHARED_DIRECTORIES = "configs", "fairseq_plugins", "examples"  # for `sauqe path`


class BuildWithHook(build_py):
    """Adds the .pth file that installs the import hook, and `SHARED_DIRECTORIES`."""

    def run(self) -> None:
        super().run()
        if self.editable_mode:
            # An editable wheel drops build_lib. Python runs .pth files in name order, so the
            # "__editable__" one has made the hook importable by the time ours runs.
            destination = self.get_finalized_command("install").install_lib
        else:
            destination = self.build_lib
            for directory in SHARED_DIRECTORIES:
                target = Path(destination, "comet_sauqe", "share", directory)
                shutil.copytree(
                    directory,
                    target,
                    ignore=shutil.ignore_patterns("__pycache__"),
                    dirs_exist_ok=True,
                )
        self.copy_file(PTH_FILE, str(Path(destination, PTH_FILE)))


setup(cmdclass={"build_py": BuildWithHook})
