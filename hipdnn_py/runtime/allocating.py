"""Running steps with no workspace: each tensor lives from the step that writes it to its last use.

A whole model needs this. Its backward pass then frees what the forward pass kept as it goes, and
the gradients take that memory.
"""

import collections
from collections.abc import Collection, Mapping, Sequence

import torch

from hipdnn_py.common import torch_internals
from hipdnn_py.dispatch.engine import Step
from hipdnn_py.dispatch.gpu_step import SCRATCH, SCRATCH_ADDRESS, buffer_of
from hipdnn_py.ir.sizes import estimated
from hipdnn_py.ir.sizes.programs import Code, Program, Variable, call_of
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.passes.fusion.schedule import Schedule
from hipdnn_py.runtime import running

_MOST_SCRATCH_KEPT = 2**24  # In bytes. Up to so much, the next step that needs some gets the same.


def add_steps(
    program: Program,
    schedule: Schedule,
    steps: Sequence[Step],
    given: Collection[int],
    donors: Mapping[int, int],
) -> None:
    """Inputs are dropped after use.

    Args:
        given: The uids of the outputs that come with a buffer.
        donors: For some outputs, the uid of a tensor whose memory they may take.
    """
    running.define_views(program, schedule)
    program.assign(SCRATCH, None)
    program.assign(SCRATCH_ADDRESS, 0)
    made, done_with = set(given), _uids_by_last_use(schedule)
    for position, (group, step) in enumerate(zip(schedule.groups, steps, strict=True)):
        for uid in dict.fromkeys(map(schedule.owner, group.outputs)):
            if uid not in made:
                made.add(uid)
                tensor = schedule.tensors[uid]
                new = running.new_buffer(tensor.dims, tensor.strides, tensor.torch_type)
                if uid in donors:
                    new = _reused(program, schedule.tensors[donors[uid]], tensor, otherwise=new)
                program.assign(buffer_of(uid), new)
        if step.scratch_bytes:
            _find_scratch(program, step.scratch_bytes)
        running.add_step(program, schedule, group, step)
        if estimated(step.scratch_bytes) > _MOST_SCRATCH_KEPT:
            program.assign(SCRATCH, None)
        for uid in done_with[position]:
            program.drop(buffer_of(uid))


def _reused(program: Program, donor: TensorSpec, result: TensorSpec, otherwise: Code) -> Code:
    # Autograd or a hook may still hold the tensor. We keep only an alias of it, so that the
    # storage has a second holder exactly when someone else does.
    alias = buffer_of(donor.uid)
    program.assign(alias, Code("{}.detach()", alias))
    reused: Variable | Code = alias
    if (donor.dims, donor.strides) != (result.dims, result.strides):
        reused = Code("{}.as_strided({}, {}).detach()", alias, result.dims, result.strides)
    return Code("{} if {} else {}", reused, call_of(_may_overwrite, alias), otherwise)


def _may_overwrite(tensor: torch.Tensor) -> bool:
    """Never in a CUDA graph, whose replays would overwrite it whoever holds it then."""
    is_captured = tensor.is_cuda and torch.cuda.is_current_stream_capturing()
    return torch_internals.is_sole_owner(tensor) and not is_captured


def _find_scratch(program: Program, size: int) -> None:
    new = running.new_buffer((size,), (1,), torch.uint8)
    program.add("if {0} is None or {0}.nbytes < {1}: {0} = {2}", SCRATCH, size, new)
    program.assign(SCRATCH_ADDRESS, Code("{}.data_ptr()", SCRATCH))


def _uids_by_last_use(schedule: Schedule) -> dict[int, list[int]]:
    """By the position of a step. Outputs and their owners are kept."""
    outputs = schedule.function.outputs
    kept, last_uses = {*outputs, *map(schedule.owner, outputs)}, dict[int, int]()
    for position, group in enumerate(schedule.groups):
        used = [*group.inputs, *group.outputs]
        last_uses |= dict.fromkeys([*used, *map(schedule.owner, used)], position)
    done_with = collections.defaultdict(list)
    for uid, position in last_uses.items():
        if uid not in kept:
            done_with[position].append(uid)
    return done_with
