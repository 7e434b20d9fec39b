"""Attention on DTensors: each rank takes the sequences and the heads that it has of the query."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, cast

import torch

from hipdnn_py.common.buffers import PLAIN_CLASSES, is_dtensor
from hipdnn_py.common.torch_internals import has_context_parallel_dispatch
from hipdnn_py.errors import refuse
from hipdnn_py.pytorch.ops import attend
from hipdnn_py.pytorch.plans import Inputs, Options

if TYPE_CHECKING:
    from torch.distributed.tensor import DTensor, Shard

INSIDE_CONTEXT_PARALLEL = (
    "PyTorch's context_parallel is active, and would leave this function with only this rank's "
    "keys; use shard_sequence and context_parallel_attention in its place"
)
_BATCH, _HEADS, _TOKENS = range(3)


def has_dtensor(tensors: Sequence[torch.Tensor | None]) -> bool:
    for tensor in tensors:  # A generator would cost every call more host time.
        if tensor is not None and type(tensor) not in PLAIN_CLASSES and is_dtensor(tensor):
            return True
    return False


def is_sharded_by_token(tensor: torch.Tensor) -> bool:
    if not is_dtensor(tensor):
        return False
    placements = enumerate(tensor.placements)
    return any(one.is_shard(_TOKENS) and tensor.device_mesh.size(at) > 1 for at, one in placements)


def gathered(tensor: torch.Tensor) -> torch.Tensor:
    """The whole of a DTensor, with its gradient. Any other tensor stays as it is."""
    return tensor.full_tensor() if is_dtensor(tensor) else tensor


def attend_to_dtensors(
    inputs: Inputs, captured: Sequence[torch.Tensor], options: Options, indexed_axes: Sequence[int]
) -> Sequence[torch.Tensor]:
    """A plain tensor among them counts as replicated. The results are DTensors if the query is."""
    is_split = any(is_sharded_by_token(tensor) for tensor in inputs[:3])
    # To balance its work, PyTorch's ring keeps the tokens in another order than the DTensor says.
    if is_split and has_context_parallel_dispatch():
        refuse(INSIDE_CONTEXT_PARALLEL)
    if inputs.page_table_k is not None or "look_up" in options.program + options.mask_program:
        refuse("DTensors cannot go with a paged cache, or with a modifier that indexes a tensor")
    if is_dtensor(inputs.q):
        return _attend_to_shards(inputs, captured, options, indexed_axes)
    whole = Inputs._make([None if tensor is None else gathered(tensor) for tensor in inputs])
    return attend(whole, [*map(gathered, captured)], options, True)


def _attend_to_shards(
    inputs: Inputs, captured: Sequence[torch.Tensor], options: Options, indexed_axes: Sequence[int]
) -> Sequence[torch.Tensor]:
    from torch.distributed.tensor import DTensor, Partial, Replicate, Shard

    query = cast("DTensor", inputs.q)
    mesh, axes = query.device_mesh, _sharded_axes(inputs, indexed_axes)

    def local(tensor: torch.Tensor) -> torch.Tensor:
        if not isinstance(tensor, DTensor):
            tensor = DTensor.from_local(tensor, mesh, [Replicate()] * mesh.ndim, run_check=False)
        is_cut = [axis is not None and tensor.shape[axis] > 1 for axis in axes]
        own = [Shard(axis) if cut else Replicate() for axis, cut in zip(axes, is_cut, strict=True)]
        # What all shards share gets the sum of their gradients.
        gradients = [
            Partial() if axis is not None and not cut else placement
            for axis, cut, placement in zip(axes, is_cut, own, strict=True)
        ]
        return tensor.redistribute(mesh, own).to_local(grad_placements=gradients)

    def of_rank_4(tensor: Any) -> Any:
        return None if tensor is None else local(tensor[(None,) * (4 - tensor.dim())])

    slopes, seed = inputs.alibi_slopes, inputs.seed
    if options.alibi:  # The standard ones depend on a head's place among all.
        slopes, options = _standard_slopes(query), options._replace(alibi=False)
    if slopes is not None:
        slopes = of_rank_4(slopes[..., None, None])[:, :, 0, 0]
    if seed is not None:  # Shards differ in their masks, and replicas do not.
        for dim, axis in enumerate(axes):
            seed = seed * mesh.size(dim) + mesh.get_local_rank(dim) * (axis is not None)
    starts = (None if sums is None else of_rank_4(sums).flatten() for sums in inputs[7:9])
    shards = Inputs._make(
        [
            *(of_rank_4(tensor) for tensor in inputs[:5]),
            slopes,
            seed,
            *starts,
            *map(of_rank_4, inputs[9:]),
        ]
    )
    results = attend(shards, [of_rank_4(tensor) for tensor in captured], options, True)
    placements = [Replicate() if axis is None else Shard(axis) for axis in axes]
    return [DTensor.from_local(result, mesh, placements, run_check=False) for result in results]


def _sharded_axes(inputs: Inputs, indexed_axes: Sequence[int]) -> list[Any]:
    """For each axis of the mesh, the query's axis that stays sharded over it, or None."""
    query = cast("DTensor", inputs.q)
    axes: list[int | None] = []
    parts = [1, 1]
    for dim, placement in enumerate(query.placements):
        axis = cast("Shard", placement).dim if placement.is_shard() else None
        if axis in (_BATCH, _HEADS) and axis not in indexed_axes:
            count = parts[axis] * query.device_mesh.size(dim)
            sizes = [tensor.shape[axis] for tensor in inputs[1:3] if tensor is not None]
            if query.shape[axis] % count == 0 and all(n == 1 or n % count == 0 for n in sizes):
                parts[axis] = count
                axes.append(axis)
                continue
        axes.append(None)
    return axes


def _standard_slopes(query: torch.Tensor) -> torch.Tensor:
    heads = query.shape[_HEADS]
    power = 1 << heads.bit_length() - 1
    head = torch.arange(heads, device=query.device)
    return torch.exp2(-8 / power * torch.where(head < power, head + 1.0, head - power + 0.5))
