"""Reference-free estimation of how much editing a machine translation needs."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from comet_sauqe.api import Scorer, load
    from comet_sauqe.errors import SauqeError
    from comet_sauqe.estimate import Estimate, Finding, Word

__all__ = ["Estimate", "Finding", "SauqeError", "Scorer", "Word", "load"]
__version__ = "0.1.0"

_MODULES = {
    "SauqeError": "errors",
    "Estimate": "estimate",
    "Finding": "estimate",
    "Word": "estimate",
}


def __getattr__(name: str) -> Any:
    """The API is imported when it is first used, so that commands start without it."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES.get(name, 'api')}"), name)
