"""Patches to fairseq 0.12.3. Those that apply only to our task are in `fairseq_plugins`."""

from collections.abc import Iterator
from contextlib import contextmanager
from types import NoneType
from typing import Any, get_args

from comet_sauqe.comet.patches.overrides import Patch, override_attribute


@contextmanager
def patch_optional_types(module: Any) -> Iterator[None]:
    """fairseq recognizes `Optional[X]` by its repr, which is `X | None` since Python 3.14."""
    yield
    original = module.interpret_dc_type

    def interpret_dc_type(annotation: object) -> object:
        members = get_args(annotation)
        return members[0] if NoneType in members else original(annotation)

    module.interpret_dc_type = interpret_dc_type


@contextmanager
def patch_torchscript(module: Any) -> Iterator[None]:
    """fairseq decorates five functions with `torch.jit.script`, which torch 2.16 removed."""
    import torch

    with override_attribute(torch.jit, "script", lambda function: function):
        yield


FAIRSEQ_PATCHES: dict[str, list[Patch]] = {
    "fairseq.dataclass.utils": [patch_optional_types],
    "fairseq.models.model_utils": [patch_torchscript],
}
