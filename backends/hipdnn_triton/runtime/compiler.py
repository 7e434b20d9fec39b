"""Compiling a kernel for a target, which need not be present."""

import contextlib
import functools
import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import triton
import triton.language as tl
from triton.compiler import CompiledKernel
from triton.runtime import JITFunction

from hipdnn_py.common.garbage import uncollected
from hipdnn_py.dispatch.target import Target
from hipdnn_py.errors import ErrorCode, HipdnnError
from hipdnn_py.ir.sizes import Ratio, Size
from hipdnn_py.ir.values import FULL_ALIGNMENT
from hipdnn_triton.runtime import quick_start, triton_internals, warming
from hipdnn_triton.runtime.arguments import (
    Argument,
    Capacity,
    Descriptor,
    HostScalar,
    Integer,
    Leaf,
    Pointer,
    leaves,
    map_leaves,
)
from hipdnn_triton.runtime.compile_server import CompileServer
from hipdnn_triton.runtime.jobs import Job, Specialization
from hipdnn_triton.runtime.turns import Turns

T = TypeVar("T")

_TRANSIENT_FAILURES = (OSError, MemoryError)  # Such as a full disk.
_KERNELS_KEPT = 512  # Each holds its IR and its code. Older ones come from Triton's cache on disk.
_CORES = len(os.sched_getaffinity(0))
_FREE_CORES = Turns(_CORES)
_PYTHON_STAGE = Turns(1)
_SERVER = CompileServer()
# With fewer cores, or fewer kernels that wait, the Python stage is not what limits a build.
_FEWEST_CORES_FOR_SERVER, _FEWEST_WAITING_FOR_SERVER = 8, 4

Compiling = Future[CompiledKernel | Exception]


def start_compiling(
    kernel: JITFunction, arguments: tuple[Argument, ...], options: dict[str, int], target: Target
) -> Compiling:
    specialized = tuple(map_leaves(_specialize, argument) for argument in arguments)
    if target.is_gpu:
        warming.building_driver()
    return _started(Job(kernel, specialized, tuple(options.items()), target.arch), target.is_gpu)


def wait_for(kernel: JITFunction, compiling: Compiling) -> CompiledKernel:
    """Lasting failures are remembered as results are, so that a rebuild is quick."""
    result = compiling.result()
    if isinstance(result, _TRANSIENT_FAILURES):
        _started.cache_clear()
    if isinstance(result, Exception):
        cause: BaseException = result
        while cause.__cause__ is not None:
            cause = cause.__cause__
        last_line = str(cause).strip().rpartition("\n")[2]
        message = (
            f"{kernel.__name__} does not compile under Triton {triton.__version__} "
            f"({type(cause).__name__}: {last_line})"
        )
        raise HipdnnError(ErrorCode.GRAPH_EXECUTION_PLAN_CREATION_FAILED, message) from result
    return result


def _specialize(argument: Leaf) -> Specialization:
    match argument:
        case Pointer(tensor):
            alignment = FULL_ALIGNMENT if tensor.alignment == FULL_ALIGNMENT else 1
            return Specialization(triton_internals.pointer_type_name(tensor.torch_type), alignment)
        case Descriptor():
            return Specialization(triton_internals.descriptor_type_name(argument))
        case Integer(_, bits, multiple_of):
            return Specialization(f"i{bits}", multiple_of)
        case int() | Size():
            return Specialization("i32")
        case Capacity() | HostScalar(is_float=False):
            return Specialization("i64")
        case float() | Ratio() | HostScalar():
            return Specialization("fp32")
        case None:
            return Specialization("constexpr")
        case tl.constexpr():
            return Specialization("constexpr", constant=argument.value)
    raise TypeError(f"{argument!r} is no kind of kernel argument")


@functools.lru_cache(_KERNELS_KEPT)
def _started(job: Job, will_run: bool) -> Compiling:
    """Each gets a thread of its own, since a pool's threads would not outlive a fork."""
    executor = ThreadPoolExecutor(1, quick_start.COMPILER_THREAD)
    compiling = executor.submit(_compile, job, will_run)
    executor.shutdown(wait=False)
    return compiling


class _ServerIsReady(Exception):
    """Leaves Triton's compiler at the point where it has missed its cache."""


def _compile(job: Job, will_run: bool) -> CompiledKernel | Exception:
    source = job.source()
    # The slowest kernels should start first. They are Gluon's, and have many arguments.
    priority = len([*leaves(job.arguments)]) if job.kernel.is_gluon() else 0
    in_turns = functools.partial(_in_turns, source.make_ir, priority)
    launcher = warming.building_launcher(source) if will_run else None
    try:
        with _FREE_CORES.one(priority):  # Triton's passes and assembler release Python's lock.
            source.make_ir = in_turns(may_use_server=_CORES >= _FEWEST_CORES_FOR_SERVER)
            with contextlib.suppress(_ServerIsReady):
                return job.compile(source)
            _SERVER.compile(job)
            source.make_ir = in_turns(may_use_server=False)
            return job.compile(source)
    except Exception as failure:  # Each stage of the compiler has its own kinds.
        return failure
    finally:
        if launcher:
            launcher.join()


def _in_turns(make_ir: Callable[..., T], priority: int, may_use_server: bool) -> Callable[..., T]:
    """Lets one thread at a time run the compiler's first stage, which is in Python.

    Side by side they would share the GIL, and all reach the later, parallel stages only at the end.
    """

    def alone(*arguments: object) -> T:
        if may_use_server and _PYTHON_STAGE.waiting + 1 >= _FEWEST_WAITING_FOR_SERVER:
            _SERVER.start()
        with _PYTHON_STAGE.one(priority), uncollected():
            if may_use_server and _SERVER.is_ready():
                raise _ServerIsReady
            return make_ir(*arguments)

    return alone
