"""Running steps in one workspace. It holds their scratch memory, and then the virtual tensors."""

import functools
from collections.abc import Sequence

import torch

from hipdnn_py.common.torch_internals import Allocator
from hipdnn_py.dispatch.engine import Step
from hipdnn_py.dispatch.gpu_step import SCRATCH, SCRATCH_ADDRESS
from hipdnn_py.errors import out_of_memory
from hipdnn_py.ir.layout import WORKSPACE_ALIGNMENT, round_up_to_alignment
from hipdnn_py.ir.sizes.programs import Code, Program, Variable, call_of
from hipdnn_py.passes import memory as placement
from hipdnn_py.passes.fusion.schedule import Schedule
from hipdnn_py.runtime import running

_MEMORY = Variable("workspace")


class Workspace:
    def __init__(self, schedule: Schedule, steps: Sequence[Step]) -> None:
        self._schedule, self._steps = schedule, steps
        scratch_bytes = max((step.scratch_bytes for step in steps), default=0)
        self._offsets, used = placement.lay_out(schedule, scratch_bytes)
        self._is_used = bool(used)
        # The slack lets a workspace start at any address.
        self.size = round_up_to_alignment(used) + WORKSPACE_ALIGNMENT if self._is_used else 0

    def add_memory(self, program: Program, given: Code | None) -> None:
        """Defines the virtual tensors and the views. `given` is the caller's bytes, or None."""
        running.define_views(program, self._schedule)
        if not self._is_used:
            program.define(SCRATCH, None)
            program.define(SCRATCH_ADDRESS, 0)
            return
        program.assign(_MEMORY, call_of(_large_enough, given, self.size, running.ALLOCATOR))
        start = Variable("workspace address", Code("{}.data_ptr()", _MEMORY))
        program.define(SCRATCH_ADDRESS, Code("{0} + -{0} % {1}", start, WORKSPACE_ALIGNMENT))
        program.define(SCRATCH, call_of(_aligned, _MEMORY, self.size))

        @functools.cache
        def typed(dtype: torch.dtype) -> Variable:
            return Variable(("workspace", dtype), Code("{}.view({})", SCRATCH, dtype))

        for uid, offset in self._offsets.items():
            tensor = self._schedule.tensors[uid]
            outer = typed(tensor.stored.torch_type)
            running.define_inside(program, tensor, offset, outer, SCRATCH_ADDRESS)

    def add_steps(self, program: Program, given: Code | None) -> None:
        self.add_memory(program, given)
        for group, step in zip(self._schedule.groups, self._steps, strict=True):
            running.add_step(program, self._schedule, group, step)


def _large_enough(given: torch.Tensor | None, size: int, allocate: Allocator) -> torch.Tensor:
    """A plan for misaligned buffers may need more than the user was told."""
    if given is not None and given.nbytes >= size:
        return given
    try:
        return allocate((size,), (1,), torch.uint8)
    except RuntimeError as failure:
        raise out_of_memory("the workspace", size, failure) from None


def _aligned(memory: torch.Tensor, size: int) -> torch.Tensor:
    skip = -memory.data_ptr() % WORKSPACE_ALIGNMENT
    return memory[skip : skip + size - WORKSPACE_ALIGNMENT]
