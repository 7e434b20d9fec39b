"""Launches as lines of a generated function. This is the hot path, of built and of loaded plans.

A step gives each of its launches as code, in terms of the variables here. Whoever writes the
function may define a buffer or an address in another way, such as a place in the workspace.
"""

import functools
import threading
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import torch

from hipdnn_py.common import torch_internals
from hipdnn_py.dispatch.engine import Buffers, Runner
from hipdnn_py.dispatch.target import Target
from hipdnn_py.ir import layout
from hipdnn_py.ir.sizes import Sizes
from hipdnn_py.ir.sizes.programs import Code, Program, Variable, call_of

T = TypeVar("T")

STREAM = Variable("stream")
_SM_COUNT = Variable("SM count")
SCRATCH = Variable("scratch", Code("scratch"))  # A tensor of bytes, or None.
SCRATCH_ADDRESS = Variable("scratch address", Code("{}.data_ptr()", SCRATCH))

DESCRIPTORS_KEPT = 128  # A launch remembers so many encodings of each of its TMA descriptors.

_THREAD = threading.local()


def buffer_of(uid: int) -> Variable:
    """A tensor, or the number of one that is pass-by-value."""
    return Variable(("buffer", uid), Code("buffers[{}]", uid))


def address_of(uid: int) -> Variable:
    return Variable(("address", uid), Code("{}.data_ptr()", buffer_of(uid)))


def capacity_of(uid: int) -> Code:
    """The span of a ragged tensor's buffer, in elements."""
    return Code("{0}({1}.shape, {1}.stride())", layout.span, buffer_of(uid))


def grid_of(blocks: int, is_persistent: bool) -> object:
    """The blocks to launch. Those of a persistent kernel loop over the work, so fewer do too."""
    return Code("{0} if {0} < {1} else {1}", blocks, _SM_COUNT) if is_persistent else blocks


def enter_gpu(program: Program, target: Target) -> None:
    """Writes what comes before any launch. The function may start again, so it must be early."""
    gpu = target.device.index
    restart = call_of(_on_gpu, gpu, program.same_call)
    program.add("if {} != {}: return {}", call_of(torch_internals.current_gpu), gpu, restart)
    program.define(STREAM, call_of(torch_internals.current_stream_address, gpu))
    # PyTorch's users keep these free for NCCL. A block that waited for one would end late.
    reserved = Variable("reserved SMs", call_of(torch_internals.reserved_sms))
    free = Code("max({0} - {1}, 1) if {1} else {0}", target.sm_count, reserved)
    program.define(_SM_COUNT, free)


def _on_gpu(gpu: int, function: Callable[[], T]) -> T:
    with torch.cuda.device(gpu):
        return function()


def step_function(result: object, target: Target) -> Callable[..., Any]:
    """It works out this code, from the arguments of a step's `run_at`."""
    program = Program("sizes", "buffers", "scratch")
    enter_gpu(program, target)
    return program.returning(result)


class GpuStep:
    calls: Sequence[Code] = ()  # One for each launch. There are none if its GPU is absent.

    def __init__(self, target: Target) -> None:
        self.target = target

    def run(self, buffers: Buffers, scratch: torch.Tensor | None) -> None:
        self.run_at({}, buffers, scratch)

    def run_at(self, sizes: Sizes, buffers: Buffers, scratch: torch.Tensor | None) -> None:
        self._runner(sizes, buffers, scratch)

    @functools.cached_property
    def _runner(self) -> Runner:
        return step_function([*self.calls], self.target)


def make_context_current() -> None:
    """The driver's calls need a context, and a new thread, as autograd's, has none."""
    if not hasattr(_THREAD, "has_context"):
        torch.cuda.set_device(torch.cuda.current_device())
        _THREAD.has_context = True
