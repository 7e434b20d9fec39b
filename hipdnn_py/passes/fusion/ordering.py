"""Postponing a group until a few later ones have freed their memory, where that lowers the peak.

The gradient of a wide layer's weights is such a group. The gradient of the layer's input frees the
weights, and the groups after that free what was saved for them.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from hipdnn_py.ir.sizes import estimated
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.passes.fusion.group import Group

_FEWEST_BYTES_GAINED = 2**24
_MOST_GROUPS_PASSED = 4


class _Uses(NamedTuple):
    """A group, and the owners of its tensors."""

    group: Group
    reads: set[int]
    writes: set[int]

    def must_precede(self, later: "_Uses") -> bool:
        return bool(self.writes & (later.reads | later.writes) or later.writes & self.reads)


def in_frugal_order(
    groups: Sequence[Group],
    tensors: Mapping[int, TensorSpec],
    owner: Callable[[int], int],
    freed: Collection[int],
) -> list[Group]:
    """`freed` has the uids of the tensors whose memory is given back after their last use."""
    ordered = [_Uses(one, {*map(owner, one.inputs)}, {*map(owner, one.outputs)}) for one in groups]
    last_read_at = {uid: position for position, one in enumerate(ordered) for uid in one.reads}

    def size(uids: Collection[int]) -> int:
        return sum(estimated(tensors[uid].span_bytes) for uid in uids)

    def peak(window: Sequence[_Uses], end: int) -> int:
        """Beyond what is in use before these neighbours, the last of which is at `end`."""
        in_use = highest = 0
        for place, one in enumerate(window):
            in_use += size(one.writes)
            highest = max(highest, in_use)
            done = one.reads.difference(*(later.reads for later in window[place + 1 :]))
            in_use -= size([uid for uid in done if uid in freed and last_read_at[uid] <= end])
        return highest

    for start in range(len(ordered)):
        waiting, gains = ordered[start], {}
        if size(waiting.writes) < _FEWEST_BYTES_GAINED:
            continue
        for end in range(start + 1, min(start + 1 + _MOST_GROUPS_PASSED, len(ordered))):
            if waiting.must_precede(ordered[end]):
                break
            passed = ordered[start + 1 : end + 1]
            gains[end] = peak([waiting, *passed], end) - peak([*passed, waiting], end)
        if gains and max(gains.values()) >= _FEWEST_BYTES_GAINED:
            end = max(gains, key=gains.__getitem__)
            ordered.insert(end, ordered.pop(start))
            # The move may have changed which of these groups is the last to read a tensor.
            for position in range(start, end + 1):
                for uid in ordered[position].reads:
                    if last_read_at[uid] <= end:
                        last_read_at[uid] = position
    return [one.group for one in ordered]
