"""What engines ask of the target, and of a tensor that TMA is to move."""

import importlib
from typing import Any

from hipdnn_py.dispatch.engine import supported_if
from hipdnn_py.dispatch.target import Target
from hipdnn_py.errors import ErrorCode, HipdnnError
from hipdnn_py.tensor import FULL_ALIGNMENT
from hipdnn_triton.compat import INTERPRETED

_MAX_TMA_STRIDE_BYTES = 2**40


def check_triton_runs(target: Target) -> None:
    supported_if(
        target.is_gpu or INTERPRETED or target.device.type == "meta",
        f"Triton needs a GPU, or TRITON_INTERPRET=1 to run on {target.device}",
    )


def check_is_hopper(target: Target) -> None:
    supported_if(target.arch == "sm_90", f"it needs an sm_90 GPU, not {target.arch}")
    supported_if(not INTERPRETED, "the interpreter cannot run Gluon")


def _compiles_for_nvidia(target: Target, first_arch: int) -> bool:
    family, _, number = target.arch.partition("_")
    return family == "sm" and int(number) >= first_arch and not INTERPRETED


def has_fp8_types(target: Target) -> bool:
    return _compiles_for_nvidia(target, 89)


def can_start_early(target: Target) -> bool:
    """Whether a kernel may be launched while the one before it ends, and wait for that itself."""
    return _compiles_for_nvidia(target, 90)


def suits_tma(stride_bytes: int) -> bool:
    return stride_bytes % FULL_ALIGNMENT == 0 and stride_bytes < _MAX_TMA_STRIDE_BYTES


def gluon_module(name: str) -> Any:
    """Imported late: Gluon is experimental, and a change to it must not stop the portable tier."""
    try:
        return importlib.import_module(f"hipdnn_triton.{name}")
    except (ImportError, AttributeError) as failure:
        message = f"this Triton's Gluon lacks something that the kernels use ({failure})"
        raise HipdnnError(ErrorCode.GRAPH_EXECUTION_PLAN_CREATION_FAILED, message) from failure
