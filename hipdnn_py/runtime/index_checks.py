"""What `check_lengths` does: it reads lengths, labels and indices back, and names a wrong one."""

import functools
import itertools
from collections.abc import Callable, Iterable

from hipdnn_py.dispatch.engine import Buffers
from hipdnn_py.errors import ErrorCode, refuse, require
from hipdnn_py.ir.attention import Attention
from hipdnn_py.ir.primitives import IndexRange
from hipdnn_py.ir.problems import GroupedMatmul
from hipdnn_py.ir.sequences import read_extents
from hipdnn_py.ir.sizes import Sizes, at_sizes
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.passes.fusion.schedule import Schedule

Check = tuple[str, Callable[[Buffers], object]]  # With the name of its node.


def checks_by_position(schedule: Schedule, sizes: Sizes) -> dict[int, list[Check]]:
    """Each comes before the first step, or as soon as the graph has computed what it reads."""
    checks: dict[int, list[Check]] = {}

    def add(tensors: Iterable[TensorSpec], check: Check) -> None:
        owners = (schedule.owner(tensor.uid) for tensor in tensors)
        ready = max((schedule.written_at.get(uid, -1) + 1 for uid in owners), default=0)
        checks.setdefault(ready, []).append(check)

    for group in schedule.groups:
        if isinstance(problem := group.problem, Attention):
            problem = at_sizes(problem, sizes)
            add(problem.length_tensors, (group.name, functools.partial(read_extents, problem)))
        elif isinstance(problem, GroupedMatmul):
            length = at_sizes(problem.length, sizes)
            add([problem.offsets], (group.name, functools.partial(_check_offsets, problem, length)))
    for one in schedule.index_checks:
        assert one.index_range is not None
        check = functools.partial(_check_indices, one.inputs[0], at_sizes(one.index_range, sizes))
        add(one.inputs, (one.origin.name, check))
    return checks


def _check_offsets(problem: GroupedMatmul, length: int, buffers: Buffers) -> None:
    offsets = buffers[problem.offsets.uid].tolist()
    for place, (before, offset) in enumerate(itertools.pairwise([0, *offsets])):
        require(
            before <= offset <= length,
            f"offset {place} is {offset}; it must be from {before} to {length}",
            ErrorCode.INVALID_VARIANT_PACK,
        )


def _check_indices(tensor: TensorSpec, allowed: IndexRange, buffers: Buffers) -> None:
    indices = buffers[tensor.uid].long().reshape(allowed.dims)
    is_wrong = (indices < 0) | (indices >= allowed.size)
    if allowed.ignored is not None:
        is_wrong &= indices != allowed.ignored
    for place in is_wrong.nonzero()[:1].tolist():
        refuse(
            f"tensor {allowed.name!r} has {int(indices[tuple(place)])} at {place}; an index must "
            f"be from 0 to {allowed.size - 1}",
            ErrorCode.INVALID_VARIANT_PACK,
        )
