"""Compiling a kernel for a target, which need not be present."""

import functools
import importlib
from collections.abc import Iterator
from typing import Any

import attrs
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from triton.runtime.jit import MockTensor, mangle_type

from hipdnn_py.dispatch.target import Target
from hipdnn_py.errors import ErrorCode, HipdnnError
from hipdnn_py.ir.values import FULL_ALIGNMENT
from hipdnn_triton.runtime.arguments import Capacity, Descriptor, HostScalar, Integer, Pointer

Path = tuple[int, ...]
_PASSING = (OSError, MemoryError)  # Such as a full disk.
_KERNELS_KEPT = 512  # Each holds its IR and its code. Older ones come from Triton's cache on disk.
_FUSED = {"enable_fp_fusion": True}  # Triton 3.10 drops it as the default.


@attrs.frozen
class _Specialization:
    """All that the compiler learns of one argument."""

    type: str
    multiple_of: int = 1
    constant: Any = None


def compile_kernel(
    kernel: Any, arguments: tuple[Any, ...], options: dict[str, int], target: Target
) -> Any:
    """Triton's compiled kernel. Lasting failures are remembered too, so that a rebuild is quick."""
    specialized = tuple(map(_specialize, arguments))
    try:
        result = _compile(kernel, specialized, tuple(options.items()), target.arch)
    except _PASSING as failure:
        result = failure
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


def map_leaves(function: Any, value: Any) -> Any:
    """Apply `function` through nested tuples, keeping their names."""
    if not isinstance(value, tuple):
        return function(value)
    mapped = [map_leaves(function, member) for member in value]
    return value._make(mapped) if hasattr(value, "_make") else tuple(mapped)


def leaves(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    if isinstance(value, tuple):
        for index, member in enumerate(value):
            yield from leaves(member, (*path, index))
    else:
        yield path, value


def _specialize(argument: Any) -> Any:
    match argument:
        case tuple():
            return map_leaves(_specialize, argument)
        case Pointer(tensor):
            alignment = FULL_ALIGNMENT if tensor.alignment == FULL_ALIGNMENT else 1
            return _Specialization(mangle_type(MockTensor(tensor.torch_type)), alignment)
        case Descriptor(_, template):
            return _Specialization(mangle_type(template))
        case Integer(_, bits, multiple_of):
            return _Specialization(f"i{bits}", multiple_of)
        case int():
            return _Specialization("i32")
        case Capacity() | HostScalar(is_float=False):
            return _Specialization("i64")
        case float() | HostScalar():
            return _Specialization("fp32")
        case None:
            return _Specialization("constexpr")
        case tl.constexpr():
            return _Specialization("constexpr", constant=argument.value)
    raise TypeError(f"{argument!r} is no kind of kernel argument")


@functools.lru_cache(_KERNELS_KEPT)
def _compile(
    kernel: Any, arguments: tuple[Any, ...], options: tuple[tuple[str, int], ...], arch: str
) -> Any:
    source_class = ASTSource
    if kernel.is_gluon():
        source_class = importlib.import_module("triton.experimental.gluon._runtime").GluonASTSource
    types = map_leaves(lambda leaf: leaf.type, arguments)
    by_path = dict(leaves(arguments))
    source = source_class(
        kernel,
        signature=dict(zip(kernel.arg_names, types, strict=True)),
        constexprs={p: leaf.constant for p, leaf in by_path.items() if leaf.type == "constexpr"},
        attrs={
            path: [["tt.divisibility", leaf.multiple_of]]
            for path, leaf in by_path.items()
            if leaf.multiple_of > 1
        },
    )
    try:
        return triton.compile(source, target=_gpu_target(arch), options=_FUSED | dict(options))
    except _PASSING:
        raise
    except Exception as failure:  # Each stage of the compiler has its own kinds.
        return failure


def _gpu_target(arch: str) -> Any:
    if arch.startswith("sm_"):
        return GPUTarget("cuda", int(arch.removeprefix("sm_")), 32)
    return GPUTarget("hip", arch, 64 if arch.startswith("gfx9") else 32)
