"""Patches to mbrs 0.1.8, whose `MetricCOMETkiwi` scores with this package's models."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NoReturn

from comet_sauqe.comet.patches.overrides import Patch


@contextmanager
def defer_import_error(class_name: str, module: Any) -> Iterator[None]:
    """mbrs imports all its metrics, and three of them import names that transformers 5 removed.

    Such a metric raises its `ImportError` when it is used, so that the others can be imported.
    """
    try:
        yield
    except ImportError as error:
        message = f"mbrs's {class_name} cannot be imported: {error}"

        def raise_import_error(*args: Any, **kwargs: Any) -> NoReturn:
            raise ImportError(message)

        members = dict.fromkeys(("__init__", "Config"), raise_import_error)
        setattr(module, class_name, type(class_name, (), members))


MBRS_PATCHES: dict[str, list[Patch]] = {
    f"mbrs.metrics.{name.lower()}": [partial(defer_import_error, f"Metric{name}")]
    for name in ("BERTScore", "BLEURT", "MetricX")
}
