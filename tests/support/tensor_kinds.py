"""Tensor subclasses of each kind that users pass."""

import torch
from torch.distributed._functional_collectives import AsyncCollectiveTensor


class Labelled(torch.Tensor):
    """Overrides nothing, so its memory holds its values."""


class Doubling(torch.Tensor):
    """To PyTorch's attention, its values are twice what its memory holds."""

    @classmethod
    def __torch_function__(cls, function, types, args=(), kwargs=None):
        with torch._C.DisableTorchFunctionSubclass():
            if function is torch.nn.functional.scaled_dot_product_attention:
                args = [2 * one if isinstance(one, cls) else one for one in args]
            return function(*args, **(kwargs or {}))


class Opaque(torch.Tensor):
    """Has no memory of its own, and knows no op."""

    def __new__(cls, like):
        return cls._make_wrapper_subclass(cls, like.shape, dtype=like.dtype, device=like.device)

    @classmethod
    def __torch_dispatch__(cls, function, types, args=(), kwargs=None):
        return NotImplemented


class _Awaited(torch.autograd.Function):
    @staticmethod
    def forward(context, tensor):
        return AsyncCollectiveTensor(tensor.detach())

    @staticmethod
    def backward(context, gradient):
        return gradient


def awaited(tensor):
    """As a functional collective returns it. Its own address is 0."""
    return _Awaited.apply(tensor)
