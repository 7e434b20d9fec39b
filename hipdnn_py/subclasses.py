"""Which kinds of torch tensor hold their values in their own memory, where kernels read them."""

import sys
from typing import TYPE_CHECKING, TypeGuard

import torch

if TYPE_CHECKING:
    from torch.distributed.tensor import DTensor

PLAIN_CLASSES = (torch.Tensor, torch.nn.Parameter)


def is_dtensor(tensor: object) -> "TypeGuard[DTensor]":
    # The module is slow to import, and absent from some builds.
    module = sys.modules.get("torch.distributed.tensor")
    return module is not None and isinstance(tensor, module.DTensor)


def overrides_ops(kind: type[torch.Tensor]) -> bool:
    """Such a subclass sees every op, custom ones too, and computes or refuses it."""
    return kind.__torch_dispatch__ is not torch.Tensor.__torch_dispatch__


def overrides_functions(kind: type[torch.Tensor]) -> bool:
    """Such a subclass can mean something else to a function that it knows than its memory says."""
    owner = next(base for base in kind.__mro__ if "__torch_function__" in vars(base))
    is_turned_off = kind.__torch_function__ is torch.nn.Parameter.__torch_function__
    return owner is not torch.Tensor and not is_turned_off


def unknown_subclass(tensor: torch.Tensor, what: str) -> str:
    """The message that refuses one."""
    return (
        f"{what} is a {type(tensor).__name__}, a tensor subclass whose memory may not hold its "
        "values; pass a plain torch.Tensor"
    )
