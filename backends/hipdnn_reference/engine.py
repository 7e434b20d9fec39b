"""An engine around a PyTorch function."""

from collections.abc import Callable
from typing import Generic, TypeVar

import attrs
import torch

from hipdnn_py.dispatch.engine import Buffers, require_types
from hipdnn_py.dispatch.key import KernelKey
from hipdnn_py.dispatch.target import Target
from hipdnn_py.dtypes import DataType
from hipdnn_py.errors import returns_error
from hipdnn_py.ir.attention import Attention
from hipdnn_py.ir.problems import Problem
from hipdnn_py.ir.sizes import Sizes, at_sizes

P = TypeVar("P", bound=Problem)

_COMPUTE_TYPES = (DataType.FLOAT, DataType.DOUBLE)
_ATTENTION_TYPES = (DataType.HALF, DataType.BFLOAT16, *_COMPUTE_TYPES)


@attrs.frozen
class _Step(Generic[P]):
    kernels: tuple[KernelKey, ...]
    function: Callable[[P, Buffers], None]
    problem: P
    scratch_bytes = 0
    generated_source = ""

    def run(self, buffers: Buffers, scratch: torch.Tensor | None) -> None:
        self.run_at({}, buffers, scratch)

    def run_at(self, sizes: Sizes, buffers: Buffers, scratch: torch.Tensor | None) -> None:
        with torch.no_grad():
            self.function(at_sizes(self.problem, sizes) if sizes else self.problem, buffers)


@attrs.frozen
class ReferenceEngine(Generic[P]):
    op: str
    problem_type: type[P]
    function: Callable[[P, Buffers], None]
    priority = 0
    takes_sizes = True

    @property
    def name(self) -> str:
        return f"reference_{self.op}"

    @returns_error
    def check_support(self, problem: P, target: Target) -> None:
        if isinstance(problem, Attention):
            require_types(problem, _ATTENTION_TYPES, _COMPUTE_TYPES)

    def candidates(self, problem: P, target: Target) -> tuple[KernelKey]:
        signature, algorithm = {"identifier": self.op, "op": self.op}, {"identifier": "reference"}
        return (KernelKey("reference", signature, algorithm, target.arch),)

    def build(self, problem: P, target: Target, kernel: KernelKey | None) -> _Step[P]:
        return _Step(self.candidates(problem, target), self.function, problem)
