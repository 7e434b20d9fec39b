"""Swapping neighbouring groups that are independent, where that lowers the memory that they need.

The two gradients of a wide layer are such a pair. That of its input frees the weights, and so makes
room for the weights' own gradient.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from hipdnn_py.ir.sizes import estimated
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.passes.fusion.group import Group

_FEWEST_BYTES_GAINED = 2**24


class _Uses(NamedTuple):
    """The owners of a group's tensors."""

    reads: set[int]
    writes: set[int]


def in_frugal_order(
    groups: Sequence[Group],
    tensors: Mapping[int, TensorSpec],
    owner: Callable[[int], int],
    freed: Collection[int],
) -> list[Group]:
    """`freed` has the uids of the tensors whose memory is given back after their last use."""
    ordered = list(groups)
    uses = [_Uses({*map(owner, one.inputs)}, {*map(owner, one.outputs)}) for one in groups]
    last_read_at = {uid: position for position, one in enumerate(uses) for uid in one.reads}

    def size(uids: Collection[int]) -> int:
        return sum(estimated(tensors[uid].span_bytes) for uid in uids)

    def peak(first: _Uses, second: _Uses, position: int) -> int:
        """Beyond what is in use before the pair, which ends at `position`."""
        only_first = first.reads - second.reads
        done = [uid for uid in only_first if uid in freed and last_read_at[uid] <= position]
        return size(first.writes) + max(size(second.writes) - size(done), 0)

    for position in range(1, len(ordered)):
        first, second = uses[position - 1 : position + 1]
        if first.writes & (second.reads | second.writes) or second.writes & first.reads:
            continue
        if peak(first, second, position) - peak(second, first, position) >= _FEWEST_BYTES_GAINED:
            ordered[position - 1 : position + 1] = ordered[position], ordered[position - 1]
            uses[position - 1 : position + 1] = second, first
    return ordered
