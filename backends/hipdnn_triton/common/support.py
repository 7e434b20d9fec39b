"""What engines ask of the target, and of a tensor that TMA is to move."""

import enum
import importlib
from types import ModuleType

from hipdnn_py.dispatch.engine import supported_if
from hipdnn_py.dispatch.target import Target
from hipdnn_py.errors import ErrorCode, HipdnnError
from hipdnn_py.ir.values import FULL_ALIGNMENT
from hipdnn_triton.runtime.compat import INTERPRETED

_MAX_TMA_STRIDE_BYTES = 2**40
_OLDEST_CAPABILITY = 80


def _compute_capability(target: Target) -> int | None:
    """90 for sm_90. None if the target is no NVIDIA GPU."""
    return int(target.arch.removeprefix("sm_")) if target.arch.startswith("sm_") else None


def check_triton_runs(target: Target) -> None:
    supported_if(
        target.is_gpu or INTERPRETED or target.device.type == "meta",
        f"Triton needs a GPU, or TRITON_INTERPRET=1 to run on {target.device}",
    )
    capability = _compute_capability(target)
    supported_if(
        capability is None or capability >= _OLDEST_CAPABILITY,
        f"{target.arch} is too old for Triton, which needs sm_{_OLDEST_CAPABILITY} or later",
    )


def check_is_hopper(target: Target) -> None:
    supported_if(target.arch == "sm_90", f"it needs an sm_90 GPU, not {target.arch}")
    supported_if(not INTERPRETED, "the interpreter cannot run Gluon")


def _compiles_for_nvidia(target: Target, first_capability: int) -> bool:
    return (_compute_capability(target) or 0) >= first_capability and not INTERPRETED


class MatrixUnit(enum.Enum):
    """Where a product's operands must be, which decides how large a tile the registers hold."""

    FROM_SHARED_MEMORY = enum.auto()  # Hopper's.
    # Blackwell's in a data center read shared memory too, and have a memory for their results.
    TENSOR_MEMORY = enum.auto()
    FROM_REGISTERS = enum.auto()
    # AMD's CDNA reads registers too. A thread has 512 with 4 warps in a block, and 256 with 8.
    CDNA = enum.auto()


def matrix_unit(target: Target) -> MatrixUnit:
    if target.arch.startswith("gfx"):
        return MatrixUnit.CDNA if target.arch.startswith("gfx9") else MatrixUnit.FROM_REGISTERS
    capability = _compute_capability(target)
    if capability is None or capability == 90:
        return MatrixUnit.FROM_SHARED_MEMORY
    return MatrixUnit.TENSOR_MEMORY if 100 <= capability < 120 else MatrixUnit.FROM_REGISTERS


def has_tf32(target: Target) -> bool:
    """Of AMD's GPUs, Triton has TF32 products only for gfx942."""
    return target.arch == "gfx942" or not target.arch.startswith("gfx")


def has_fp8_types(target: Target) -> bool:
    return _compiles_for_nvidia(target, 89)


def can_start_early(target: Target) -> bool:
    """Programmatic dependent launch: a kernel starts as the one before ends, and waits for it."""
    return _compiles_for_nvidia(target, 90)


def suits_tma(stride_bytes: int) -> bool:
    """For any stride but the innermost, which must be one element."""
    return stride_bytes % FULL_ALIGNMENT == 0 and stride_bytes < _MAX_TMA_STRIDE_BYTES


def gluon_module(name: str) -> ModuleType:
    """Imported late: Gluon is experimental, and a change to it must not stop the portable tier."""
    try:
        return importlib.import_module(f"hipdnn_triton.{name}")
    except (ImportError, AttributeError) as failure:
        message = f"this Triton's Gluon lacks something that the kernels use ({failure})"
        raise HipdnnError(ErrorCode.GRAPH_EXECUTION_PLAN_CREATION_FAILED, message) from failure
