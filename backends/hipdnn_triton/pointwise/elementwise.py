"""A pointwise chain as one kernel.

Each block takes one tile. Its columns are the innermost axis, and its rows are as few of the next
axes as fill it. The remaining axes pick the tile's *plane*. A tensor that varies only with the
plane and the column, as a group norm's mean does, is then loaded once for all the rows.

The kernel only finds the tile's indices. The chain's generated hook loads, computes and stores.
"""

import math

import triton
import triton.language as tl

from hipdnn_py.dispatch.target import Target
from hipdnn_py.ir.chain import Chain, merged_axes
from hipdnn_py.ir.layout import cdiv, round_up
from hipdnn_py.ir.problems import Pointwise
from hipdnn_py.ir.sizes import Size
from hipdnn_triton.codegen.chains import Run, write_hook
from hipdnn_triton.codegen.writer import Hook
from hipdnn_triton.common.axes import Extent, stored_elements, unravel
from hipdnn_triton.common.divisors import fast_divmod, make_divisor
from hipdnn_triton.pointwise.planner import (
    BLOCKS_AT_ONCE,
    MemoryBoundPlanner,
    chain_extent,
    memory_order,
    tile_length,
)
from hipdnn_triton.pointwise.signatures import (
    PointwiseSignature,
    PointwiseTiling,
    pointwise_signature,
)
from hipdnn_triton.runtime.arguments import Scratch
from hipdnn_triton.runtime.compat import compile_time
from hipdnn_triton.runtime.launch import Launch

# Bytes of the widest tensor in the default tile. A chain that is bound by arithmetic, such as the
# exact GELU in bf16, gains only 2% from a larger one, and tuning can still choose that.
_TILE_BYTES = 4096
_MANY_ELEMENTS = 2**24  # Even in large tiles, these fill a GPU many times over.
_TRANSPOSING_COLUMNS = 64  # A square tile gives long runs along both of its axes.
_FEWEST_COLUMNS = 64  # Of a tile that could be wider. In 16 bits they are one line of the cache.


@triton.jit
def fused_pointwise(
    chain: Hook,
    rows: Extent,
    columns: Extent,
    grid: tl.tuple,
    TILING: tl.constexpr,
    ODD_END: tl.constexpr,
) -> None:
    """`grid` counts the column tiles, the row tiles and the planes, but for the outermost axis.

    `ODD_END` says that the rows are long, and that their length is not known to be round.
    """
    rest = tl.program_id(0)
    place: tl.tuple = ()
    for number in tl.static_range(len(grid)):
        rest, index = fast_divmod(rest, grid[number])
        place = place + (index.to(columns.size.dtype),)
    place = place + (rest.to(columns.size.dtype),)

    row_axes = unravel((place[1] * TILING.rows + tl.arange(0, TILING.rows))[:, None], rows)
    for number in tl.static_range(2, len(place)):
        row_axes = ((place[number], tl.full([], 1, tl.int1)),) + row_axes
    first = place[0] * TILING.columns
    indices = (first + tl.arange(0, TILING.columns))[None, :]
    # A mask that may end anywhere rules out vector accesses, so whole tiles go without one.
    if ODD_END and first + TILING.columns <= columns.size:
        column_axis = (indices, tl.full(indices.shape, 1, tl.int1), first)
        chain.function(0, row_axes + (column_axis,), chain.inputs)
    else:
        column_axis = (indices, indices < columns.size, first)
        chain.function(0, row_axes + (column_axis,), chain.inputs)


def _transposed_axes(chain: Chain, outer: list[list[int]], inner: list[int]) -> list[int] | None:
    """The group among `outer` along which some tensor is contiguous, and not along `inner`."""
    if not inner:
        return None
    for tensor in chain.tensors:
        strides = tensor.effective_strides
        for group in outer:
            if strides[group[-1]] == 1 and strides[inner[-1]] > 1:
                return group
    return None


def _fills(size: int, tile: int) -> bool:
    """Whether the last tile's overhang is at most an eighth of the work."""
    return 8 * size >= 7 * round_up(size, tile)


class PointwisePlanner(MemoryBoundPlanner[Pointwise, PointwiseTiling]):
    def __init__(self, problem: Pointwise, target: Target) -> None:
        super().__init__(problem, target)
        chain = problem.chain
        *outer, inner = merged_axes(memory_order(chain, chain.tensors), chain) or [[]]
        # The rows of a tile run along a transposed tensor's contiguous axis, if there is one.
        transposed = _transposed_axes(chain, outer, inner)
        outer.sort(key=lambda group: group == transposed)
        self._transposes = transposed is not None
        self.chain = chain.regrouped([*(outer or [[]]), inner])

    def signature(self) -> PointwiseSignature:
        return pointwise_signature("pointwise", self.problem.chain)

    def tilings(self) -> list[PointwiseTiling]:
        if self._transposes:
            default = self._tiling(elements=4096, warps=8)
        else:
            # A tensor that is broadcast comes from the cache, so its type does not count.
            most = max(map(stored_elements, self.chain.tensors))
            largest = [one for one in self.chain.tensors if stored_elements(one) == most]
            item_bytes = max(tensor.torch_type.itemsize for tensor in largest)
            elements = _TILE_BYTES // max(item_bytes, 2)
            default = self._tiling(elements=elements, warps=4)
            if default.rows > 1 and self._rows_share_loads and most >= _MANY_ELEMENTS:
                default = self._tiling(elements=2 * elements, warps=4)
        tilings = [
            default,
            self._tiling(elements=1024, warps=4),
            self._tiling(elements=2048, warps=4),
            self._tiling(elements=4096, warps=4),
            self._tiling(elements=4096, warps=8),
        ]
        return list(dict.fromkeys(tilings))

    @property
    def _rows_share_loads(self) -> bool:
        """Whether a tensor is the same for neighbouring rows, so that a higher tile saves work."""
        strides = (tensor.effective_strides for tensor in self.chain.inputs)
        return any(each[-1] and not each[-2] for each in strides)

    def _tiling(self, *, elements: int, warps: int) -> PointwiseTiling:
        *outer, inner = self.chain.dims
        all_rows, widest = math.prod(outer), _TRANSPOSING_COLUMNS if self._transposes else elements
        columns = tile_length(inner, widest, across=all_rows)
        if all_rows > (BLOCKS_AT_ONCE if isinstance(inner, Size) else 1):
            while columns > _FEWEST_COLUMNS and not _fills(inner, columns):
                columns //= 2
        rows = tile_length(all_rows, elements // columns, across=cdiv(inner, columns))
        return PointwiseTiling(rows=rows, columns=columns, warps=warps)

    def launches(self, tiling: PointwiseTiling, scratch: Scratch) -> list[Launch]:
        chain = self.chain
        *outer, inner = chain.dims
        last_axis = len(outer)
        filling = (at for at in range(1, last_axis) if _fills(math.prod(outer[at:]), tiling.rows))
        first_row_axis = max(filling, default=0)
        row_tiles = cdiv(math.prod(outer[first_row_axis:]), tiling.rows)
        grid = [cdiv(inner, tiling.columns), row_tiles, *reversed(outer[:first_row_axis])]
        columns = chain_extent(chain, [last_axis])
        has_odd_end = columns.size.multiple_of == 1 and inner > 4 * tiling.columns
        arguments = {
            "chain": write_hook(chain, runs={last_axis: Run(tiling.columns, tile_axis=1)}),
            "rows": chain_extent(chain, range(first_row_axis, last_axis)),
            "columns": columns,
            "grid": tuple(map(make_divisor, grid[:-1])),
            "TILING": compile_time(tiling),
            "ODD_END": tl.constexpr(has_odd_end),
        }
        return [self.launch(fused_pointwise, tiling, math.prod(grid), arguments)]
