"""An import hook that patches COMET, fairseq and mbrs, and registers our models with COMET.

COMET has no plug-in mechanism. `comet_sauqe.pth` calls `install` whenever Python starts, so
this module imports nothing until one of the three is imported. With SAUQE_NO_HOOK=1 it applies
only the compatibility patches, which are in `comet_sauqe.comet.patches`.
"""

import os
import sys

# A file that identifies each library, because unrelated packages use the same top-level names.
_MARKER_FILES = {
    "comet": "models/multitask/unified_metric.py",
    "fairseq": "models/fairseq_model.py",
    "mbrs": "metrics/cometkiwi.py",
}


class PatchingFinder:
    """A meta path finder that wraps the standard loader of the modules that need a patch."""

    def __init__(self, register_models: bool) -> None:
        self._register_models = register_models

    def find_spec(self, name: str, path: list[str] | None, target: object = None) -> object:
        """Return a spec with a wrapped loader, or None to leave `name` to the other finders."""
        if not _is_library_submodule(name):
            return None
        from comet_sauqe.comet.registration import find_patched_spec

        return find_patched_spec(name, path, self._register_models)


def _is_library_submodule(name: str) -> bool:
    package, _, submodule = name.partition(".")
    if not submodule or package not in _MARKER_FILES:
        return False
    directories = getattr(sys.modules.get(package), "__path__", ())
    return any(os.path.isfile(os.path.join(d, _MARKER_FILES[package])) for d in directories)


def install() -> None:
    """Add the finder to `sys.meta_path`, unless it is there: `site` may run a .pth file twice."""
    if not any(isinstance(finder, PatchingFinder) for finder in sys.meta_path):
        finder = PatchingFinder(register_models=not os.environ.get("SAUQE_NO_HOOK"))
        sys.meta_path.insert(0, finder)  # type: ignore[arg-type]
