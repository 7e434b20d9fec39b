"""The contract between the frontend and a backend."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, Protocol, runtime_checkable

import torch

from hipdnn_py.dispatch.key import KernelKey
from hipdnn_py.dispatch.target import Target
from hipdnn_py.dtypes import FP8_TYPES, DataType
from hipdnn_py.errors import Error, ErrorCode, require
from hipdnn_py.ir.attention import Attention, AttentionBackward, AttentionForward

# By uid: a checked torch tensor, or the number of a pass-by-value tensor.
Buffers = Mapping[int, Any]
_FP8_PORTS = ("q", "k", "v", "o", "do", "dq", "dk", "dv")


class Step(Protocol):
    """One problem, compiled. It keeps no state between runs, so threads may share it."""

    @property
    def kernels(self) -> tuple[KernelKey, ...]:
        """One key per launch, in order."""

    @property
    def scratch_bytes(self) -> int:
        """The temporary memory that `run` needs."""

    @property
    def generated_source(self) -> str:
        """What `explain(source=True)` shows."""

    def run(self, buffers: Buffers, scratch: torch.Tensor | None) -> None:
        """Launch on the current stream. `scratch` holds bytes of any content.

        A chain may be given one buffer to read and to write, index by index.
        """


class Engine(Protocol):
    """One way to solve one kind of problem. Each method gets a problem of its `problem_type`."""

    @property
    def name(self) -> str:
        """Its first word, up to an underscore, is its tier."""

    @property
    def priority(self) -> int:
        """Higher is tried first."""

    @property
    def problem_type(self) -> type:
        """A class of `hipdnn_py.ir.problems` or `hipdnn_py.ir.attention`."""

    def check_support(self, problem: Any, target: Target) -> Error:
        """A quick answer, without compiling. A refusal says why."""

    def candidates(self, problem: Any, target: Target) -> Sequence[KernelKey]:
        """A key for each kernel that it could build, likely fastest first. Compiles nothing."""

    def build(self, problem: Any, target: Target, kernel: KernelKey | None) -> Step:
        """Compile a candidate, or its own choice. On `HipdnnError`, the next engine has a turn."""


class SizedStep(Step, Protocol):
    """What an engine builds from a problem whose dims are sizes, if it sets `takes_sizes = True`.

    Any other engine gets plain integers, and so builds again for each new size.
    """

    def run_at(
        self, sizes: Mapping[str, int], buffers: Buffers, scratch: torch.Tensor | None
    ) -> None:
        """As `run`, with the value of each size by its name."""


Runner = Callable[[Mapping[str, int], Buffers, torch.Tensor | None], None]


def runner_of(step: Step) -> Runner:
    """Its `run_at`, which a step that was built for plain integers does not need to have."""
    return getattr(step, "run_at", lambda _, buffers, scratch: step.run(buffers, scratch))


@runtime_checkable
class AdjustableEngine(Engine, Protocol):
    """An engine that also takes a pin with changes."""

    def changed(
        self, problem: Any, target: Target, kernel: KernelKey, changes: Mapping[str, object]
    ) -> KernelKey:
        """A key that `build` accepts. If there is none, it raises with the reason."""


def supported_if(condition: object, reason: str) -> None:
    """One clause of an engine's `check_support`."""
    require(condition, reason, ErrorCode.GRAPH_NOT_SUPPORTED)


def require_types(
    problem: Attention, tensor_types: Collection[DataType], compute_types: Collection[DataType]
) -> None:
    """The forward and the backward pass also take FP8, for the tensors that have a head dim."""
    takes_fp8 = isinstance(problem, AttentionForward | AttentionBackward)
    with_fp8 = [*tensor_types, *FP8_TYPES] if takes_fp8 else tensor_types
    found = [
        (port, spec.data_type, with_fp8 if port in _FP8_PORTS else tensor_types)
        for port, spec in problem.tensors.items()
    ]
    for what, data_type, accepted in [*found, ("compute", problem.compute_type, compute_types)]:
        names = " or ".join(choice.name for choice in accepted)
        supported_if(data_type in accepted, f"{what} has type {data_type.name}, not {names}")
