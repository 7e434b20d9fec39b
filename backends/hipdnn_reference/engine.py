"""An engine around a PyTorch function."""

from collections.abc import Callable
from typing import Any

import attrs
import torch

from hipdnn_py.dispatch.engine import Buffers, require_types
from hipdnn_py.dispatch.key import KernelKey
from hipdnn_py.dispatch.target import Target
from hipdnn_py.dtypes import DataType, short_name
from hipdnn_py.errors import question

Function = Callable[[Any, Buffers], None]

_COMPUTE_TYPES = (DataType.FLOAT, DataType.DOUBLE)
_TENSOR_TYPES = (DataType.HALF, DataType.BFLOAT16, *_COMPUTE_TYPES)


@attrs.frozen
class _Signature:
    op: str
    tensor_types: tuple[DataType, ...]

    @property
    def identifier(self) -> str:
        return "_".join([self.op, *map(short_name, self.tensor_types)])


@attrs.frozen
class _Algorithm:
    identifier = "reference"


@attrs.frozen
class _Step:
    kernels: tuple[KernelKey, ...]
    function: Function
    problem: Any
    scratch_bytes = 0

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

    @question
    def check_support(self, problem: Any, target: Target) -> None:
        require_types(problem, _TENSOR_TYPES, _COMPUTE_TYPES)

    def build(self, problem: Any, target: Target) -> _Step:
        types = tuple(dict.fromkeys(spec.data_type for spec in problem.tensors.values()))
        key = KernelKey("reference", _Signature(self.op, types), _Algorithm(), target.arch)
        return _Step((key,), self.function, problem)
