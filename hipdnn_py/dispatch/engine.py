"""The contract between the frontend and a backend."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, Protocol

import torch

from hipdnn_py.dispatch.key import KernelKey
from hipdnn_py.dispatch.target import Target
from hipdnn_py.dtypes import FP8_TYPES, DataType
from hipdnn_py.errors import Error, ErrorCode, require
from hipdnn_py.ir.attention import Attention, AttentionForward

# By uid: a checked torch tensor, or the number of a pass-by-value tensor.
Buffers = Mapping[int, Any]


class Step(Protocol):
    """One problem, compiled. It keeps no state between runs, so threads may share it."""

    @property
    def kernels(self) -> tuple[KernelKey, ...]:
        """One key per launch, in order."""

    @property
    def scratch_bytes(self) -> int: ...

    @property
    def generated_source(self) -> str: ...

    def run(self, buffers: Buffers, scratch: torch.Tensor | None) -> None:
        """Launch on the current stream. `scratch` holds bytes of any content.

        A chain may be given one buffer to read and to write, index by index.
        """


class Engine(Protocol):
    """One way to solve one kind of problem.

    To take a pin with changes, it also has `changed(problem, target, kernel, changes)`, which
    returns a key that `build` accepts, or raises with the reason.
    """

    @property
    def name(self) -> str: ...

    @property
    def priority(self) -> int:
        """Higher is tried first."""

    @property
    def problem_type(self) -> type: ...

    def check_support(self, problem: Any, target: Target) -> Error:
        """A quick answer, without compiling. A refusal says why."""

    def candidates(self, problem: Any, target: Target) -> Sequence[KernelKey]:
        """The main kernel of each way that it has, likely fastest first. Compiles nothing."""

    def build(self, problem: Any, target: Target, kernel: KernelKey | None) -> Step:
        """Compile a candidate, or its own choice. On `HipdnnError`, the next engine has a turn."""


def supported_if(condition: object, reason: str) -> None:
    """One clause of an engine's `check_support`."""
    require(condition, reason, ErrorCode.GRAPH_NOT_SUPPORTED)


def require_types(
    problem: Attention, tensor_types: Collection[DataType], compute_types: Collection[DataType]
) -> None:
    """The forward pass also takes FP8 for Q, K, V and O."""
    with_fp8 = (*tensor_types, *FP8_TYPES * isinstance(problem, AttentionForward))
    found = [
        (port, spec.data_type, with_fp8 if port in ("q", "k", "v", "o") else tensor_types)
        for port, spec in problem.tensors.items()
    ]
    for what, data_type, accepted in [*found, ("compute", problem.compute_type, compute_types)]:
        names = " or ".join(choice.name for choice in accepted)
        supported_if(data_type in accepted, f"{what} has type {data_type.name}, not {names}")
