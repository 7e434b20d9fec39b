"""Compiling a kernel for a target, which need not be present."""

import functools
import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import attrs
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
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
    Nested,
    Pointer,
    leaves,
    map_leaves,
)
from hipdnn_triton.runtime.turns import Turns

T = TypeVar("T")

_TRANSIENT_FAILURES = (OSError, MemoryError)  # Such as a full disk.
_KERNELS_KEPT = 512  # Each holds its IR and its code. Older ones come from Triton's cache on disk.
_FREE_CORES = Turns(len(os.sched_getaffinity(0)))
_PYTHON_STAGE = Turns(1)
_DEFAULT_OPTIONS = {
    "enable_fp_fusion": True,  # Triton 3.10 drops it as the default.
    "sanitize_overflow": False,  # Else it writes a check for each integer op, only to delete it.
}


@attrs.frozen
class _Specialization:
    """All that the compiler learns of one argument."""

    type: str
    multiple_of: int = 1
    constant: object = None


Compiling = Future[CompiledKernel | Exception]


def start_compiling(
    kernel: JITFunction, arguments: tuple[Argument, ...], options: dict[str, int], target: Target
) -> Compiling:
    specialized = tuple(map_leaves(_specialize, argument) for argument in arguments)
    if target.is_gpu:
        warming.building_driver()
    return _started(kernel, specialized, tuple(options.items()), target.arch, target.is_gpu)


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


def _specialize(argument: Leaf) -> _Specialization:
    match argument:
        case Pointer(tensor):
            alignment = FULL_ALIGNMENT if tensor.alignment == FULL_ALIGNMENT else 1
            return _Specialization(triton_internals.pointer_type_name(tensor.torch_type), alignment)
        case Descriptor():
            return _Specialization(triton_internals.descriptor_type_name(argument))
        case Integer(_, bits, multiple_of):
            return _Specialization(f"i{bits}", multiple_of)
        case int() | Size():
            return _Specialization("i32")
        case Capacity() | HostScalar(is_float=False):
            return _Specialization("i64")
        case float() | Ratio() | HostScalar():
            return _Specialization("fp32")
        case None:
            return _Specialization("constexpr")
        case tl.constexpr():
            return _Specialization("constexpr", constant=argument.value)
    raise TypeError(f"{argument!r} is no kind of kernel argument")


@functools.lru_cache(_KERNELS_KEPT)
def _started(
    kernel: JITFunction,
    arguments: tuple[Nested[_Specialization], ...],
    options: tuple[tuple[str, int], ...],
    arch: str,
    will_run: bool,
) -> Compiling:
    """Each gets a thread of its own, since a pool's threads would not outlive a fork."""
    executor = ThreadPoolExecutor(1, quick_start.COMPILER_THREAD)
    compiling = executor.submit(_compile, kernel, arguments, options, arch, will_run)
    executor.shutdown(wait=False)
    return compiling


def _compile(
    kernel: JITFunction,
    arguments: tuple[Nested[_Specialization], ...],
    options: tuple[tuple[str, int], ...],
    arch: str,
    will_run: bool,
) -> CompiledKernel | Exception:
    types = [map_leaves(_type_name, argument) for argument in arguments]
    by_path: dict[tuple[int, ...], _Specialization] = dict(leaves(arguments))
    source = triton_internals.source_class(kernel)(
        kernel,
        signature=dict(zip(kernel.arg_names, types, strict=True)),
        constexprs={
            path: leaf.constant for path, leaf in by_path.items() if leaf.type == "constexpr"
        },
        attrs={
            path: [["tt.divisibility", leaf.multiple_of]]
            for path, leaf in by_path.items()
            if leaf.multiple_of > 1
        },
    )
    # The slowest kernels should start first. They are Gluon's, and have many arguments.
    priority = len(by_path) if kernel.is_gluon() else 0
    source.make_ir = _in_turns(source.make_ir, priority)
    launcher = warming.building_launcher(source) if will_run else None
    try:
        with _FREE_CORES.one(priority):  # Triton's passes and assembler release Python's lock.
            return triton.compile(
                source, target=_gpu_target(arch), options=_DEFAULT_OPTIONS | dict(options)
            )
    except Exception as failure:  # Each stage of the compiler has its own kinds.
        return failure
    finally:
        if launcher:
            launcher.join()


def _in_turns(make_ir: Callable[..., T], priority: int) -> Callable[..., T]:
    """Lets one thread at a time run the compiler's first stage, which is in Python.

    Side by side they would share the GIL, and all reach the later, parallel stages only at the end.
    """

    def alone(*arguments: object) -> T:
        with _PYTHON_STAGE.one(priority), uncollected():
            return make_ir(*arguments)

    return alone


def _type_name(leaf: _Specialization) -> str:
    return leaf.type


def _gpu_target(arch: str) -> GPUTarget:
    if arch.startswith("sm_"):
        return GPUTarget("cuda", int(arch.removeprefix("sm_")), warp_size=32)
    return GPUTarget("hip", arch, warp_size=64 if arch.startswith("gfx9") else 32)
