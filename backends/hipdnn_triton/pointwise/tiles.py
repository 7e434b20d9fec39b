"""The keys and tiles of the kernels that are bound by memory."""

import abc
import math
from collections.abc import Iterable, Sequence
from typing import Any

import attrs
import triton

from hipdnn_py.dispatch.engine import supported_if
from hipdnn_py.dispatch.key import KernelKey
from hipdnn_py.dispatch.target import Target
from hipdnn_py.dtypes import DataType, short_name
from hipdnn_py.errors import question
from hipdnn_py.ir.chain import Chain
from hipdnn_py.ir.values import TensorSpec
from hipdnn_triton.codegen.chains import chain_identifier
from hipdnn_triton.common.axes import Extent, extent_of, index_bits, size_argument
from hipdnn_triton.common.support import check_triton_runs
from hipdnn_triton.runtime.arguments import Scratch
from hipdnn_triton.runtime.launch import Launch, TritonStep, keys_of, narrowed_to

_MAX_ELEMENTS = 2**38  # More could need more blocks than a grid has.


@attrs.frozen
class Signature:
    op: str
    tensor_types: tuple[DataType, ...]
    code: tuple[str, ...]

    @classmethod
    def of(cls, op: str, *chains: Chain) -> "Signature":
        types = (tensor.data_type for chain in chains for tensor in chain.tensors[::-1])
        return cls(
            op, tuple(dict.fromkeys(types)), tuple(filter(None, map(chain_identifier, chains)))
        )

    @property
    def identifier(self) -> str:
        return "_".join([self.op, *map(short_name, self.tensor_types), *self.code])


@attrs.frozen
class Tiling:
    rows: int
    columns: int
    warps: int

    @property
    def identifier(self) -> str:
        return f"portable_{self.rows}x{self.columns}_w{self.warps}"


def power_of_two(size: int, at_most: int) -> int:
    """The least that holds `size`, within a limit that is one too."""
    return min(int(triton.next_power_of_2(size)), max(at_most, 1))


def memory_order(chain: Chain, tensors: Sequence[TensorSpec]) -> list[int]:
    """The axes, outermost first, as the first of the largest tensors has them."""

    def elements(tensor: TensorSpec) -> int:
        return math.prod(n for n, stride in zip(tensor.dims, tensor.strides, strict=True) if stride)

    strides = max(tensors, key=elements).effective_strides if tensors else [0] * len(chain.dims)
    return sorted(range(len(chain.dims)), key=lambda axis: -(strides[axis] or math.inf))


def extent(chain: Chain, axes: Iterable[int]) -> Extent:
    return extent_of([size_argument([chain], axis, index_bits(chain)) for axis in axes])


class StreamingEngine(abc.ABC):
    priority = 10

    @abc.abstractmethod
    def _plan(self, problem: Any, target: Target) -> "Planner": ...

    @question
    def check_support(self, problem: Any, target: Target) -> None:
        check_triton_runs(target)
        count = math.prod(self._plan(problem, target).chain.dims)
        supported_if(count <= _MAX_ELEMENTS, f"it has {count} elements; the limit is 2^38")

    def candidates(self, problem: Any, target: Target) -> list[KernelKey]:
        planner = self._plan(problem, target)
        return keys_of(planner.signature, dict.fromkeys(planner.tilings()), target)

    def build(self, problem: Any, target: Target, kernel: KernelKey | None) -> TritonStep:
        planner, scratch = self._plan(problem, target), Scratch()
        launches = planner.launches(next(narrowed_to(kernel, planner.tilings())), scratch)
        return TritonStep(launches, scratch.size, target)


class Planner(abc.ABC):
    """One problem, with its axes in the order that the kernel walks them."""

    chain: Chain
    signature: Signature

    @abc.abstractmethod
    def tilings(self) -> list[Any]:
        """The heuristic's choice first."""

    @abc.abstractmethod
    def launches(self, tiling: Any, scratch: Scratch) -> list[Launch]: ...

    def _launch(self, kernel: Any, tiling: Tiling, blocks: int, /, **arguments: Any) -> Launch:
        return Launch(
            kernel, self.signature, tiling, blocks, arguments, {"num_warps": tiling.warps}
        )
