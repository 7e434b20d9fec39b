"""Running steps with no workspace: each tensor lives from the step that writes it to its last use.

A whole model needs this. Its backward pass then frees what the forward pass kept as it goes, and
the gradients take that memory.
"""

import collections
from collections.abc import Collection, Sequence
from typing import NamedTuple

import torch

from hipdnn_py.common import torch_internals
from hipdnn_py.dispatch.engine import Runner, Step, runner_of
from hipdnn_py.dispatch.launches import CompiledStep
from hipdnn_py.ir.sizes import Dims, Sizes, function_of
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.passes.fusion.schedule import Schedule
from hipdnn_py.runtime.pack import BoundBuffers

_New = tuple[int, Dims, Dims, torch.dtype]  # A uid, with its dims, strides and type.
_Alias = tuple[int, int, Dims, Dims, int]  # The same with its owner's uid, and an offset into that.
_Start = tuple[int, int]  # The uid of an alias of which only the address counts, and its owner's.
_Needs = tuple[list[_New], list[_Alias], list[_Start], int]  # The last is a step's scratch bytes.

_MOST_SCRATCH_KEPT = 2**24  # In bytes. Up to so much, the next step that needs some gets the same.


class AllocatingRun(NamedTuple):
    runners: Sequence[Runner]
    sizes: Sizes
    needs: Sequence[_Needs]
    done_with: Sequence[Sequence[int]]  # The uids to drop after each step.
    device: torch.device

    def __call__(self, buffers: BoundBuffers) -> None:
        """`buffers` has the inputs, which it gives up, and gets the outputs. Nothing is checked."""
        allocate = torch_internals.allocator_for(self.device)()
        sizes, scratch, scratch_size = self.sizes, None, 0
        for run, needs, done_with in zip(self.runners, self.needs, self.done_with, strict=True):
            new, aliases, starts, scratch_bytes = needs
            for uid, dims, strides, dtype in new:
                buffers[uid] = allocate(dims, strides, dtype)
            for uid, owner, dims, strides, offset in aliases:
                start = buffers[owner].storage_offset() + offset
                buffers[uid] = buffers[owner].as_strided(dims, strides, start)
            for uid, owner in starts:
                buffers[uid] = buffers[owner]
            if scratch_bytes > scratch_size:
                scratch, scratch_size = allocate((scratch_bytes,), (1,), torch.uint8), scratch_bytes
            run(sizes, buffers, scratch)
            if scratch_size > _MOST_SCRATCH_KEPT:
                scratch, scratch_size = None, 0
            for uid in done_with:
                del buffers[uid]


class AllocatingPlan:
    def __init__(
        self,
        schedule: Schedule,
        steps: Sequence[Step],
        given: Collection[int],
        device: torch.device,
    ) -> None:
        """`given` has the uids of the outputs that come with a buffer."""
        self._runners, self._device = [*map(runner_of, steps)], device
        tensors, outputs = schedule.tensors, set(schedule.function.outputs)
        # A kernel takes only an address, and making a view takes as long as a launch.
        as_tensors = outputs.union(
            *(
                (*group.inputs, *group.outputs)
                for group, step in zip(schedule.groups, steps, strict=True)
                if not isinstance(step, CompiledStep)
            )
        )
        needs: list[_Needs] = []
        made, last_uses = set(given), dict[int, int]()
        for position, (group, step) in enumerate(zip(schedule.groups, steps, strict=True)):
            used = [uid for uid in (*group.inputs, *group.outputs) if _has_memory(tensors[uid])]
            owners = dict.fromkeys(map(schedule.owner, group.outputs))
            new = [_new(tensors[uid]) for uid in owners if uid not in made]
            aliases = [uid for uid in {*used} - made if schedule.owner(uid) != uid]
            views = [uid for uid in aliases if uid in as_tensors or schedule.offset(uid) != 0]
            starts = [(uid, schedule.owner(uid)) for uid in aliases if uid not in views]
            needs.append(
                (new, [_alias(schedule, uid) for uid in views], starts, step.scratch_bytes)
            )
            made.update(owners, aliases)
            last_uses |= dict.fromkeys([*used, *map(schedule.owner, used)], position)
        self._needs_at = function_of(needs)
        done_with = collections.defaultdict(list)
        for uid, position in last_uses.items():
            if uid not in outputs:
                done_with[position].append(uid)
        self._done_with = [done_with[position] for position in range(len(steps))]

    def at(self, sizes: Sizes) -> AllocatingRun:
        needs = self._needs_at(sizes)
        return AllocatingRun(self._runners, sizes, needs, self._done_with, self._device)


def _has_memory(tensor: TensorSpec) -> bool:
    return not tensor.is_pass_by_value


def _new(tensor: TensorSpec) -> _New:
    return tensor.uid, tensor.dims, tensor.strides, tensor.torch_type


def _alias(schedule: Schedule, uid: int) -> _Alias:
    alias = schedule.tensors[uid]
    offset = schedule.offset(uid) // alias.torch_type.itemsize
    return uid, schedule.owner(uid), alias.dims, alias.strides, offset
