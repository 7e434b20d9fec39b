"""A large float32 matmul on Hopper's bfloat16 kernel. `common/products.py` explains the parts.

The portable kernel splits a tile each time that a block loads it. Here a first launch for each
operand splits it once, into scratch memory. Each K tile becomes three there: its high, its middle
and its low part. The producer loads them as usual, and the mainloop takes three at once.
"""

import copy
from collections.abc import Iterator

import attrs
import torch
import triton
import triton.language as tl

from hipdnn_py.dispatch.engine import supported_if
from hipdnn_py.dispatch.target import Target
from hipdnn_py.dtypes import DataType
from hipdnn_py.errors import require
from hipdnn_py.ir.chain import Chain, reading
from hipdnn_py.ir.layout import cdiv, round_up
from hipdnn_py.ir.problems import Matmul, ProductType
from hipdnn_py.ir.sizes import minimum
from hipdnn_triton.codegen.chains import Run, write_hook
from hipdnn_triton.codegen.writer import Hook
from hipdnn_triton.common import products
from hipdnn_triton.common.axes import Extent, make_extent, run_along, size_argument, unravel
from hipdnn_triton.common.field_types import Address, Scalar
from hipdnn_triton.common.products import PARTS
from hipdnn_triton.common.support import check_is_hopper, gluon_module
from hipdnn_triton.gemm.cost_model import Cost
from hipdnn_triton.gemm.hopper import operands
from hipdnn_triton.gemm.hopper.tilings import TileTable, hopper_tilings
from hipdnn_triton.gemm.planner import KernelCall, SplitTiling
from hipdnn_triton.gemm.scheduler import GemmSize
from hipdnn_triton.gemm.signatures import GemmTiling
from hipdnn_triton.matmul.hopper.planner import check_operands
from hipdnn_triton.matmul.planner import MatmulPlanner
from hipdnn_triton.runtime.arguments import Integer, Pointer, Scratch, ScratchTensor
from hipdnn_triton.runtime.launch import Launch, TritonStep

_TILE_K = tl.constexpr(64)
_ROWS = tl.constexpr(64)  # That a block splits.
# The splitting kernel is no GEMM. This gives its launch a key and a count of warps.
_SPLITTING = GemmTiling(
    tier="portable", tile=(_ROWS.value, 1, _TILE_K.value), warps=(4,), stages=1, scheduler="direct"
)
# A consumer keeps two sets of accumulators, and its arithmetic runs beside the other's wgmma.
_TILES: TileTable = {"cooperative": [(128, 128), (128, 64)]}
_PRODUCTS = 6  # Of bfloat16 parts, for each product of float32 tiles.
# With less, the splitting takes longer than the faster kernel saves.
_SHORTEST_SIDE, _FEWEST_MULTIPLY_ADDS = 256, 2**29
_MOST_SCRATCH_BYTES = 2**30


@triton.jit
def matmul_split_operand(
    operand: Hook, parts: Address, batch: Extent, row_count: Scalar, k: Scalar
) -> None:
    """K is the operand's last axis."""
    k_tiles, row_tiles = tl.cdiv(k, _TILE_K), tl.cdiv(row_count, _ROWS)
    k_tile, row_tile = tl.program_id(0) % k_tiles, tl.program_id(0) // k_tiles % row_tiles
    matrix = tl.program_id(0) // k_tiles // row_tiles
    rows = run_along(row_tile * _ROWS, row_count, _ROWS, TILE_AXIS=0)
    columns = run_along(k_tile * _TILE_K, k, _TILE_K, TILE_AXIS=1)
    values = operand.function(0, unravel(matrix, batch) + (rows, columns), operand.inputs)

    row, is_inside = rows[0], rows[1]
    first_tile = ((matrix.to(tl.int64) * row_count + row) * k_tiles + k_tile) * PARTS
    split = products.parts_of(values)
    for number in tl.static_range(PARTS):
        offsets = (first_tile + number) * _TILE_K + tl.arange(0, _TILE_K)[None, :]
        tl.store(parts + offsets, split[number], is_inside)


class InPartsMatmulPlanner(MatmulPlanner):
    """`normalized` is the product of the parts."""

    def __init__(self, problem: Matmul, target: Target) -> None:
        super().__init__(problem, target)
        whole = self.normalized
        self._scratch = Scratch()
        self._to_split: list[tuple[Chain, ScratchTensor]] = []
        self.normalized = attrs.evolve(
            whole,
            product_type=ProductType.BF16,
            a=self._parts(whole.a),
            b=_transposed(self._parts(_transposed(whole.b))),
            second_b=whole.second_b and _transposed(self._parts(_transposed(whole.second_b))),
        )

    def _parts(self, operand: Chain) -> Chain:
        *others, k = operand.dims
        width = round_up(k, _TILE_K.value) * PARTS.value
        parts = self._scratch.reserve((*others, width), torch.bfloat16)
        self._to_split.append((operand, parts))
        return reading(parts)

    def check(self) -> None:
        check_is_hopper(self.target)
        supported_if(self.problem.product_type is ProductType.FP32, "it is for float32 products")
        supported_if(self.problem.accumulator_type is DataType.FLOAT, "it is for float32 sums")
        super().check()
        check_operands(self.normalized, a_name="A", b_name="B")
        size = self.gemm_size(self.normalized, _SPLITTING)
        multiply_adds = size.work_tiles(1, 1) * size.k
        supported_if(
            minimum(size.m, size.n) >= _SHORTEST_SIDE and multiply_adds >= _FEWEST_MULTIPLY_ADDS,
            "a product so small would not repay the splitting of its operands",
        )
        supported_if(
            self._scratch.size <= _MOST_SCRATCH_BYTES, "its operands' parts would take over 1 GiB"
        )

    def gemm_size(self, problem: Matmul, tiling: GemmTiling) -> GemmSize:
        return super().gemm_size(problem, tiling)._replace(k=self.problem.a.dims[-1])

    def costed_tilings(self) -> Iterator[tuple[GemmTiling, Cost]]:
        for tiling, cost in hopper_tilings(self.normalized, _TILES, operands.contiguous_axis):
            yield tiling, attrs.evolve(cost, per_k_tile=_PRODUCTS * cost.per_k_tile)

    def check_pinned(self, tiling: GemmTiling) -> None:
        super().check_pinned(tiling)
        require(tiling.stages >= PARTS.value, f"stages is {tiling.stages}; each part needs one")

    def kernel_call(self, problem: Matmul, tiling: GemmTiling, split_k: int) -> KernelCall:
        launch = gluon_module("matmul.hopper.launch")
        return launch.kernel_call(problem, tiling, split_k, self.target, is_in_parts=True)

    def step(self, choice: SplitTiling[GemmTiling]) -> TritonStep:
        scratch = copy.copy(self._scratch)
        splitting = [self._splitting(operand, parts) for operand, parts in self._to_split]
        launches = [*splitting, *self.launches(choice, scratch)]
        return TritonStep(launches, scratch.size, self.target)

    def _splitting(self, operand: Chain, parts: ScratchTensor) -> Launch:
        *batch, rows, k = operand.dims
        runs = {len(batch): Run(_ROWS.value, 0), len(batch) + 1: Run(_TILE_K.value, 1)}
        matrices = make_extent([Integer(count) for count in batch])
        arguments = {
            "operand": write_hook(operand, DataType.FLOAT, padded=True, runs=runs),
            "parts": Pointer(parts),
            "batch": matrices,
            "row_count": size_argument([operand], -2),
            "k": size_argument([operand], -1),
        }
        blocks = matrices.size.value * cdiv(rows, _ROWS.value) * cdiv(k, _TILE_K.value)
        options = {"num_warps": _SPLITTING.warps[0]}
        return Launch(
            matmul_split_operand, self.signature(), _SPLITTING, blocks, arguments, options
        )


def _transposed(operand: Chain) -> Chain:
    *batch, rows, columns = ([axis] for axis in range(len(operand.dims)))
    return operand.regrouped([*batch, columns, rows])
