"""Where the virtual tensors live. Those that are never needed together share memory."""

import bisect
from typing import NamedTuple

from hipdnn_py.ir.layout import round_up_to_alignment
from hipdnn_py.passes.fusion.schedule import Schedule


class _Block(NamedTuple):
    start: int
    end: int
    last_use: int


def lay_out(schedule: Schedule, start: int) -> tuple[dict[int, int], int]:
    """Each tensor's offset by uid, in the first gap after `start` that fits; and the bytes used."""
    offsets, used = {}, start
    live: list[_Block] = []
    for position, group in enumerate(schedule.groups):
        live = [block for block in live if block.last_use >= position]
        for uid in map(schedule.owner, group.outputs):
            if not schedule.tensors[uid].is_virtual:
                continue
            offset, size = round_up_to_alignment(start), schedule.tensors[uid].span_bytes
            for block in live:
                if offset + size <= block.start:
                    break
                offset = round_up_to_alignment(block.end)
            last_use = schedule.last_read_at.get(uid, position)
            bisect.insort(live, _Block(offset, offset + size, last_use))
            offsets[uid], used = offset, max(used, offset + size)
    return offsets, used
