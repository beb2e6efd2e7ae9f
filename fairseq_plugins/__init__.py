"""QE Brain's predictor for `fairseq-train --user-dir fairseq_plugins`."""

from . import criterion, defaults, launch, model, task

__all__ = ["criterion", "model", "task"]

defaults.install_defaults()
launch.install_patches()
