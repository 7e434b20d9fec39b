"""An engine around a PyTorch function."""

from collections.abc import Callable
from typing import Any

import attrs
import torch

from hipdnn_py.dispatch.engine import Buffers, require_types
from hipdnn_py.dispatch.key import KernelKey
from hipdnn_py.dispatch.target import Target
from hipdnn_py.dtypes import DataType
from hipdnn_py.errors import returns_error
from hipdnn_py.ir.attention import Attention

Function = Callable[[Any, Buffers], None]

_COMPUTE_TYPES = (DataType.FLOAT, DataType.DOUBLE)
_ATTENTION_TYPES = (DataType.HALF, DataType.BFLOAT16, *_COMPUTE_TYPES)


@attrs.frozen
class _Step:
    kernels: tuple[KernelKey, ...]
    function: Function
    problem: Any
    scratch_bytes = 0
    generated_source = ""

    def run(self, buffers: Buffers, scratch: torch.Tensor | None) -> None:
        with torch.no_grad():
            self.function(self.problem, buffers)


@attrs.frozen
class ReferenceEngine:
    op: str
    problem_type: type
    function: Function
    priority = 0

    @property
    def name(self) -> str:
        return f"reference_{self.op}"

    @returns_error
    def check_support(self, problem: Any, target: Target) -> None:
        if isinstance(problem, Attention):
            require_types(problem, _ATTENTION_TYPES, _COMPUTE_TYPES)

    def candidates(self, problem: Any, target: Target) -> tuple[KernelKey]:
        signature, algorithm = {"identifier": self.op, "op": self.op}, {"identifier": "reference"}
        return (KernelKey("reference", signature, algorithm, target.arch),)

    def build(self, problem: Any, target: Target, kernel: KernelKey | None) -> _Step:
        return _Step(self.candidates(problem, target), self.function, problem)
