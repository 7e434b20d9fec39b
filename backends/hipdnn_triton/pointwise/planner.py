"""What the planners of the kernels that are bound by memory share.

Each one reorders its problem's axes as they lie in memory, and covers them with tiles of rows and
columns, so that neighbouring threads touch neighbouring addresses.
"""

import abc
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

from triton.runtime import JITFunction

from hipdnn_py.dispatch.engine import supported_if
from hipdnn_py.ir.chain import Chain
from hipdnn_py.ir.sizes import Size
from hipdnn_py.ir.values import TensorSpec
from hipdnn_triton.common.axes import (
    Extent,
    index_bits,
    make_extent,
    size_argument,
    stored_elements,
)
from hipdnn_triton.common.engine import Planner, ProblemT
from hipdnn_triton.common.support import check_triton_runs
from hipdnn_triton.pointwise.signatures import PointwiseTiling
from hipdnn_triton.runtime.arguments import Argument, Scratch
from hipdnn_triton.runtime.launch import Launch, TritonStep

BLOCKS_AT_ONCE = 256
_MAX_ELEMENTS = 2**38  # More could need more blocks than a grid has.

TilingT = TypeVar("TilingT", bound=PointwiseTiling)


def tile_length(size: int, at_most: int, across: int | None = None) -> int:
    """The least power of two that holds `size`, within a limit that is a power of two too.

    `across` counts the tiles along the other axes. If they all run at once, a tile that is too long
    costs nothing, so a `Size` gets the limit, and one kernel serves all its values.
    """
    length = max(at_most, 1)
    if isinstance(size, Size) and across is not None and across <= BLOCKS_AT_ONCE:
        return length
    while length > 1 and size <= length // 2:
        length //= 2
    return length


def memory_order(chain: Chain, tensors: Sequence[TensorSpec]) -> list[int]:
    """The axes, outermost first, as the first of the largest tensors has them."""
    largest = max(tensors, key=stored_elements, default=None)
    strides = largest.effective_strides if largest else [0] * len(chain.dims)
    # An axis along which the tensor is broadcast counts as outermost.
    return sorted(range(len(chain.dims)), key=lambda axis: -(strides[axis] or math.inf))


def chain_extent(chain: Chain, axes: Iterable[int]) -> Extent:
    """The kernel argument that lets one index run through these axes."""
    return make_extent([size_argument([chain], axis, index_bits(chain)) for axis in axes])


class MemoryBoundPlanner(Planner[ProblemT, TilingT]):
    chain: Chain  # What the kernel reads, with the axes in the order that it walks them.

    @abc.abstractmethod
    def launches(self, tiling: TilingT, scratch: Scratch) -> list[Launch]: ...

    def check(self) -> None:
        check_triton_runs(self.target)
        count = math.prod(self.chain.dims)
        supported_if(count <= _MAX_ELEMENTS, f"it has {count} elements; the limit is 2^38")

    def step(self, tiling: TilingT) -> TritonStep:
        scratch = Scratch()
        launches = self.launches(tiling, scratch)
        return TritonStep(launches, scratch.size, self.target)

    def launch(
        self, kernel: JITFunction, tiling: TilingT, blocks: int, arguments: Mapping[str, Argument]
    ) -> Launch:
        return Launch(
            kernel=kernel,
            signature=self.signature(),
            algorithm=tiling,
            blocks=blocks,
            arguments=arguments,
            options={"num_warps": tiling.warps},
        )
