"""A pointwise chain as one kernel. Its columns are the innermost axis, and its rows all others."""

import math

import triton
import triton.language as tl

from hipdnn_py.dispatch.target import Target
from hipdnn_py.ir.chain import Chain, merged_axes
from hipdnn_py.ir.layout import cdiv
from hipdnn_py.ir.problems import Pointwise
from hipdnn_triton.codegen.chains import Run, write_hook
from hipdnn_triton.codegen.writer import Hook
from hipdnn_triton.common.axes import Extent, unravel
from hipdnn_triton.pointwise import tiles
from hipdnn_triton.pointwise.tiles import Planner, Signature, StreamingEngine, Tiling, power_of_two
from hipdnn_triton.runtime.arguments import Scratch
from hipdnn_triton.runtime.compat import compile_time
from hipdnn_triton.runtime.launch import Launch

_TRANSPOSING_COLUMNS = 64


@triton.jit
def fused_pointwise(
    chain: Hook, rows: Extent, columns: Extent, TILE: tl.constexpr, ODD_END: tl.constexpr
) -> None:
    block = tl.program_id(0).to(columns.size.dtype)
    across = tl.cdiv(columns.size, TILE.columns)
    outer = unravel((block // across * TILE.rows + tl.arange(0, TILE.rows))[:, None], rows)
    first = block % across * TILE.columns
    indices = (first + tl.arange(0, TILE.columns))[None, :]
    if ODD_END and first + TILE.columns <= columns.size:  # Its mask would forbid wide accesses.
        chain.function(
            0, outer + ((indices, tl.full(indices.shape, 1, tl.int1), first),), chain.inputs
        )
    else:
        chain.function(0, outer + ((indices, indices < columns.size, first),), chain.inputs)


class _Planner(Planner):
    def __init__(self, chain: Chain) -> None:
        order = tiles.memory_order(chain, chain.tensors)
        *outer, inner = merged_axes(order, chain) or [[]]
        # An input that runs along another axis gets that one as the tile's rows.
        crossing = [
            group
            for tensor in chain.tensors
            for group in outer
            if inner
            and tensor.effective_strides[group[-1]] == 1 < tensor.effective_strides[inner[-1]]
        ]
        outer.sort(key=lambda group: group in crossing[:1])
        self._transposes = bool(crossing)
        self.chain = chain.regrouped([*(outer or [[]]), inner])
        self.signature = Signature.of("pointwise", chain)

    def tilings(self) -> list[Tiling]:
        rows, columns = math.prod(self.chain.dims[:-1]), self.chain.dims[-1]
        found, widest = [], max(tensor.torch_type.itemsize for tensor in self.chain.tensors)
        usual = (4096, 8) if self._transposes else (4096 // max(widest, 2), 4)
        for elements, warps in (usual, (1024, 4), (2048, 4), (4096, 8)):
            width = power_of_two(columns, _TRANSPOSING_COLUMNS if self._transposes else elements)
            found.append(Tiling(power_of_two(rows, elements // width), width, warps))
        return found

    def launches(self, tiling: Tiling, scratch: Scratch) -> list[Launch]:
        chain, last = self.chain, len(self.chain.dims) - 1
        blocks = cdiv(math.prod(chain.dims[:-1]), tiling.rows) * cdiv(
            chain.dims[-1], tiling.columns
        )
        columns = tiles.extent(chain, [last])
        launch = self._launch(
            fused_pointwise,
            tiling,
            blocks,
            chain=write_hook(chain, runs={last: Run(tiling.columns, 1)}),
            rows=tiles.extent(chain, range(last)),
            columns=columns,
            ODD_END=tl.constexpr(
                columns.size.multiple_of == 1 and chain.dims[-1] > 4 * tiling.columns
            ),
            TILE=compile_time(tiling),
        )
        return [launch]


class PortablePointwise(StreamingEngine):
    name = "portable_pointwise"
    problem_type = Pointwise

    def _plan(self, problem: Pointwise, target: Target) -> Planner:
        return _Planner(problem.chain)
