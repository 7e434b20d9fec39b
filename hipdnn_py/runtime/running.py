"""The executor. It writes a schedule's steps as one Python function, since loops cost host time.

Its parts are here. `workspace.py` and `allocating.py` each add a way to find memory for the steps.
"""

from collections.abc import Iterable

import torch

from hipdnn_py.common import torch_internals
from hipdnn_py.dispatch.engine import Step, runner_of
from hipdnn_py.dispatch.gpu_step import SCRATCH, GpuStep, address_of, buffer_of, enter_gpu
from hipdnn_py.dispatch.target import Target
from hipdnn_py.ir.sizes import Dims
from hipdnn_py.ir.sizes.programs import SIZES, Code, Program, Variable, call_of
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.passes.fusion.group import Group
from hipdnn_py.passes.fusion.schedule import Schedule

ALLOCATOR = Variable("allocator")


def begin(program: Program, target: Target) -> None:
    """The function may start again from here, so no earlier line may change anything."""
    if target.is_gpu:
        enter_gpu(program, target)
    program.define(ALLOCATOR, call_of(torch_internals.allocator_for(target.device)))


def new_buffer(dims: Dims, strides: Dims, dtype: torch.dtype) -> Code:
    return call_of(ALLOCATOR, dims, strides, dtype)


def define_views(program: Program, schedule: Schedule) -> None:
    """A kernel takes only an address, so a view is made only if something else needs it."""
    for view in schedule.views:
        uid, owner = view.alias.uid, schedule.owner(view.alias.uid)
        define_inside(
            program, view.alias, schedule.offset(uid), buffer_of(owner), address_of(owner)
        )


def define_inside(
    program: Program, tensor: TensorSpec, offset: int, outer: object, outer_address: Variable
) -> None:
    """The tensor starts so many bytes into the `outer` buffer, which has its type."""
    stored = tensor.stored
    elements = offset // stored.torch_type.itemsize
    program.define(
        buffer_of(tensor.uid), call_of(_inside, outer, stored.dims, stored.strides, elements)
    )
    program.define(address_of(tensor.uid), Code("{} + {}", outer_address, offset))


def _inside(outer: torch.Tensor, dims: Dims, strides: Dims, offset: int) -> torch.Tensor:
    return outer.as_strided(dims, strides, outer.storage_offset() + offset)


def buffers_of(uids: Iterable[int], schedule: Schedule) -> dict[int, Variable]:
    """As a step takes them."""
    return {uid: buffer_of(uid) for uid in uids if schedule.tensors[uid].constant is None}


def add_step(program: Program, schedule: Schedule, group: Group, step: Step) -> None:
    if isinstance(step, GpuStep) and step.calls:
        for call in step.calls:
            program.add("{}", call)
    else:
        buffers = buffers_of([*group.inputs, *group.outputs], schedule)
        program.add("{}", call_of(runner_of(step), SIZES, buffers, SCRATCH))
