"""Attention's custom ops under `torch.vmap`."""

import functools
from collections.abc import Callable, Sequence
from typing import Protocol

import torch

from hipdnn_py.common.torch_internals import tree_map
from hipdnn_py.pytorch import arguments as op_arguments

Op = Callable[..., Sequence[torch.Tensor]]
Arguments = tuple[object, ...]
_BIAS = 3  # Its position among the arguments, and that of its gradient among the results.


class _Mapping(Protocol):
    batch_size: int


def register(name: str) -> None:
    rule = functools.partial(_mapped, getattr(torch.ops.hipdnn, name).default)
    torch.library.register_vmap(f"hipdnn::{name}", rule)


def _mapped(op: Op, info: _Mapping, axes: Arguments, *arguments: object) -> object:
    def with_axis_first(argument: object, axis: int | None) -> object:
        if not isinstance(argument, torch.Tensor):
            return argument
        if axis is None:
            return argument.expand(info.batch_size, *argument.shape)
        return argument.movedim(axis, 0)

    stacked = tree_map(with_axis_first, arguments, axes)
    tensors, options = op_arguments.split(stacked)
    has_indices = options.program or options.mask_program
    if has_indices or any(tensor is not None for tensor in tensors[_BIAS + 1 :]):
        each = [op(*_one_of(stacked, index)) for index in range(info.batch_size)]
        results = [torch.stack(parts) for parts in zip(*each, strict=True)]
    else:
        results = _as_one_batch(op, stacked)
    is_forward = len(arguments) == op_arguments.COUNT
    return (tuple(results), (0, 0)) if is_forward else (results, [0] * len(results))


def _one_of(stacked: Arguments, index: int) -> Arguments:
    picked: Arguments = tree_map(lambda t: t[index] if isinstance(t, torch.Tensor) else t, stacked)
    return picked


def _as_one_batch(op: Op, stacked: Arguments) -> list[torch.Tensor]:
    """The mapped axis joins that of the batch."""
    q, bias = stacked[0], stacked[_BIAS]
    assert isinstance(q, torch.Tensor)
    count, batch = q.shape[:2]

    def of_rank_5(tensor: torch.Tensor) -> torch.Tensor:
        return tensor[(slice(None), *[None] * (5 - tensor.dim()))]

    def folded(argument: object) -> object:
        if not isinstance(argument, torch.Tensor):
            return argument
        return of_rank_5(argument).expand(-1, batch, -1, -1, -1).flatten(0, 1)

    results = [torch.unflatten(one, 0, (count, batch)) for one in op(*tree_map(folded, stacked))]
    if len(results) > _BIAS and isinstance(bias, torch.Tensor):
        results[_BIAS] = results[_BIAS].sum_to_size(of_rank_5(bias).shape).reshape(bias.shape)
    return results
