"""Refusing forward-mode derivatives. A custom op drops tangents, so its slope would seem to be 0.

An op's body cannot see tangents. In forward mode, it runs only if its caller looked for them.
"""

import contextvars
from collections.abc import Callable, Sequence
from typing import TypeVar

import torch

from hipdnn_py.common.torch_internals import is_forward_mode, never_compiled

R = TypeVar("R")
Tensors = Sequence[torch.Tensor | None]

_MESSAGE = "this function of hipdnn_py has no forward-mode derivatives (jvp)"
_has_looked = contextvars.ContextVar("has_looked", default=False)


def call_op(op: Callable[..., R], tensors: Tensors, *arguments: object) -> R:
    """Calls `op` with the arguments. `tensors` are all the tensors among them."""
    if is_forward_mode():
        return _call_without_tangents(op, tensors, arguments)
    return op(*arguments)


def refuse_unseen_tangents() -> None:
    """For the body of an op, which an exported program calls directly."""
    if is_forward_mode() and not _has_looked.get():
        raise NotImplementedError(_MESSAGE)


def refuse_tangents(tensors: Tensors) -> None:
    if is_forward_mode():
        _WithoutTangents.apply(*[tensor for tensor in tensors if tensor is not None])  # type: ignore[no-untyped-call]


@never_compiled  # Dynamo would trace only the `forward` of `_WithoutTangents`.
def _call_without_tangents(
    op: Callable[..., R], tensors: Tensors, arguments: Sequence[object]
) -> R:
    refuse_tangents(tensors)
    token = _has_looked.set(True)
    try:
        return op(*arguments)
    finally:
        _has_looked.reset(token)


class _WithoutTangents(torch.autograd.Function):
    """PyTorch calls `jvp` only if an input has a tangent, however deep in nested transforms."""

    generate_vmap_rule = True

    @staticmethod
    def forward(*tensors: torch.Tensor) -> torch.Tensor:
        return torch.zeros(())

    @staticmethod
    def setup_context(context: object, inputs: object, output: object) -> None:
        """It keeps nothing, but `torch.func` needs the method."""

    @staticmethod
    def jvp(context: object, *tangents: torch.Tensor) -> torch.Tensor:
        raise NotImplementedError(_MESSAGE)
