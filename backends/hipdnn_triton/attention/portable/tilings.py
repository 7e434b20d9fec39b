"""Tile sizes for the portable kernels."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import attrs
import triton.language as tl

from hipdnn_py.dispatch.target import Target
from hipdnn_py.dtypes import FP8_TYPES, DataType
from hipdnn_py.ir.attention import Attention, AttentionForward
from hipdnn_triton.attention.signatures import AttentionTiling, padded_width
from hipdnn_triton.common.support import MatrixUnit, has_fp8_types, matrix_unit

SMALLEST_TILE = 16  # What `tl.dot` takes.
# Latent attention has 576 columns in Q and K, which would be padded to 1,024. So the forward
# kernels take the columns past 512 as a *tail*, in a product of its own.
_WIDEST_WITHOUT_TAIL = 512
TAIL_WIDTH = 64
MAX_HEAD_DIM = _WIDEST_WITHOUT_TAIL + TAIL_WIDTH
_SHORT_QUERIES, _SHORT_KEYS = 64, 128
_WIDEST_IN_ONE_PART, _PART_WIDTH = 128, 64


class TileSizes(NamedTuple):
    rows: int
    columns: int
    warps: int
    stages: int


ByWidth = Mapping[int, TileSizes]  # By the wider of the padded head dims.


@attrs.frozen
class SizeTable:
    """A kernel's tiles, which keep its accumulators in registers."""

    usual: ByWidth
    # Where the usual ones would spill, on each kind of `MatrixUnit`.
    from_registers: ByWidth = attrs.Factory(dict)
    tensor_memory: ByWidth = attrs.Factory(dict)
    cdna: ByWidth = attrs.Factory(dict)

    def on(self, target: Target) -> ByWidth:
        changes = {
            MatrixUnit.FROM_REGISTERS: self.from_registers,
            MatrixUnit.TENSOR_MEMORY: self.tensor_memory,
            MatrixUnit.CDNA: self.cdna,
        }
        return {**self.usual, **changes.get(matrix_unit(target), {})}


FORWARD = SizeTable(
    usual={
        64: TileSizes(rows=128, columns=64, warps=4, stages=3),
        128: TileSizes(rows=128, columns=64, warps=8, stages=3),
        256: TileSizes(rows=128, columns=64, warps=8, stages=2),
        512: TileSizes(rows=32, columns=32, warps=8, stages=2),
    },
    from_registers={
        256: TileSizes(rows=64, columns=32, warps=4, stages=2),
    },
    cdna={
        256: TileSizes(rows=128, columns=32, warps=4, stages=2),
    },
)
DQ = SizeTable(
    usual={
        64: TileSizes(rows=128, columns=64, warps=8, stages=3),
        128: TileSizes(rows=128, columns=64, warps=8, stages=3),
        256: TileSizes(rows=128, columns=32, warps=8, stages=2),
        512: TileSizes(rows=32, columns=32, warps=8, stages=1),
    },
    from_registers={
        128: TileSizes(rows=128, columns=32, warps=8, stages=3),
        256: TileSizes(rows=64, columns=32, warps=8, stages=2),
    },
    cdna={
        128: TileSizes(rows=128, columns=32, warps=8, stages=3),
        256: TileSizes(rows=64, columns=32, warps=4, stages=2),
    },
)
DKDV = SizeTable(
    usual={
        64: TileSizes(rows=64, columns=64, warps=4, stages=3),
        128: TileSizes(rows=128, columns=32, warps=8, stages=3),
        256: TileSizes(rows=32, columns=64, warps=8, stages=2),
        512: TileSizes(rows=16, columns=32, warps=8, stages=1),
    },
    from_registers={
        64: TileSizes(rows=128, columns=32, warps=8, stages=3),
        128: TileSizes(rows=64, columns=64, warps=8, stages=2),
        256: TileSizes(rows=32, columns=32, warps=8, stages=2),
    },
    tensor_memory={
        64: TileSizes(rows=128, columns=32, warps=8, stages=3),
        128: TileSizes(rows=128, columns=32, warps=8, stages=2),
    },
    cdna={
        64: TileSizes(rows=128, columns=32, warps=4, stages=2),
        128: TileSizes(rows=64, columns=32, warps=4, stages=2),
        256: TileSizes(rows=32, columns=16, warps=4, stages=2),
    },
)
SHORT = SizeTable(  # Small blocks hide each other's loads, so only wide ones need a pipeline.
    usual={
        64: TileSizes(rows=_SHORT_QUERIES, columns=64, warps=4, stages=1),
        128: TileSizes(rows=_SHORT_QUERIES, columns=64, warps=4, stages=1),
        256: TileSizes(rows=_SHORT_QUERIES, columns=32, warps=4, stages=3),
        512: TileSizes(rows=32, columns=32, warps=8, stages=1),
    },
)
SMALL = SizeTable(
    usual={
        64: TileSizes(rows=64, columns=64, warps=4, stages=3),
        128: TileSizes(rows=64, columns=64, warps=4, stages=3),
        256: TileSizes(rows=128, columns=32, warps=8, stages=3),
    },
)
DBIAS = SizeTable(
    usual={
        64: TileSizes(rows=64, columns=64, warps=4, stages=2),
        128: TileSizes(rows=64, columns=64, warps=4, stages=2),
        256: TileSizes(rows=64, columns=64, warps=8, stages=1),
        512: TileSizes(rows=32, columns=32, warps=8, stages=1),
    },
)
RESIDUALS = SizeTable(
    usual={
        64: TileSizes(rows=64, columns=32, warps=4, stages=1),
        128: TileSizes(rows=64, columns=32, warps=4, stages=1),
        256: TileSizes(rows=64, columns=32, warps=4, stages=1),
        512: TileSizes(rows=32, columns=32, warps=8, stages=1),
    },
)
TANGENT = SizeTable(  # Of O, and of dQ.
    usual={
        64: TileSizes(rows=128, columns=32, warps=8, stages=3),
        128: TileSizes(rows=128, columns=32, warps=8, stages=2),
        256: TileSizes(rows=32, columns=32, warps=8, stages=2),
        512: TileSizes(rows=16, columns=16, warps=8, stages=1),
    },
)
DKDV_TANGENT = SizeTable(
    usual={
        64: TileSizes(rows=32, columns=64, warps=8, stages=2),
        128: TileSizes(rows=32, columns=64, warps=8, stages=2),
        256: TileSizes(rows=32, columns=32, warps=8, stages=1),
        512: TileSizes(rows=16, columns=16, warps=8, stages=1),
    },
)
# Float32 runs on the plain arithmetic units, which hold both operands in registers too.
_FLOAT32: ByWidth = {
    64: TileSizes(rows=32, columns=32, warps=4, stages=2),
    128: TileSizes(rows=32, columns=32, warps=8, stages=2),
    256: TileSizes(rows=16, columns=16, warps=4, stages=1),
    512: TileSizes(rows=16, columns=16, warps=8, stages=1),
    1024: TileSizes(rows=8, columns=16, warps=8, stages=1),  # With 16 rows, four tiles overflow.
}
_FLOAT32_IN_PARTS: ByWidth = {  # On Hopper. See `common/products.py`.
    **_FLOAT32,
    64: TileSizes(rows=64, columns=64, warps=4, stages=2),
    128: TileSizes(rows=128, columns=32, warps=8, stages=1),
}
_WIDEST = TileSizes(rows=16, columns=16, warps=8, stages=1)  # Past the end of every table.


def operand_type(problem: Attention) -> tl.dtype:
    """What the products are computed from: the inputs' type, or float32 if they differ.

    Either 16-bit type holds FP8 exactly. But a dS of values that fill FP8's range needs bfloat16.
    """
    given = {tensor.data_type for tensor in problem.operands.values()}
    types = given.difference(FP8_TYPES)
    if types != given and not isinstance(problem, AttentionForward):
        types.add(DataType.BFLOAT16)
    if types <= {DataType.HALF}:
        return tl.float16
    return tl.bfloat16 if types == {DataType.BFLOAT16} else tl.float32


def is_short(problem: Attention) -> bool:
    if problem.has_variable_lengths or operand_type(problem) == tl.float32:
        return False
    return problem.queries <= _SHORT_QUERIES and problem.keys <= _SHORT_KEYS


def widths(problem: Attention) -> tuple[int, int]:
    """Of the tiles of Q and K, and of V."""
    qk_dim = problem.qk_dim
    if isinstance(problem, AttentionForward):
        qk_dim = min(qk_dim, _WIDEST_WITHOUT_TAIL)
    return padded_width(qk_dim, SMALLEST_TILE), padded_width(problem.v_dim, SMALLEST_TILE)


def from_table(problem: Attention, target: Target, table: SizeTable) -> Iterator[AttentionTiling]:
    qk_width, v_width = widths(problem)
    by_width = table.on(target)
    if operand_type(problem) == tl.float32:
        by_width = _FLOAT32_IN_PARTS if target.arch == "sm_90" else _FLOAT32
    sizes = by_width.get(max(qk_width, v_width, 64), _WIDEST)
    if table is DQ and problem.k.data_type in FP8_TYPES and not has_fp8_types(target):
        # Decoding K and V by integer arithmetic takes registers.
        sizes = sizes._replace(columns=max(sizes.columns // 2, SMALLEST_TILE))
    return shrinking(
        AttentionTiling(tier="portable", qk_width=qk_width, v_width=v_width, **sizes._asdict())
    )


def short_backward(problem: Attention, target: Target) -> AttentionTiling:
    """Where the registers cannot hold a head's gradients, the widths are those of a part."""
    whole = next(from_table(problem, target, SHORT))
    if max(widths(problem)) <= _WIDEST_IN_ONE_PART and problem.keys <= whole.columns:
        return whole
    qk_width, v_width = (min(width, _PART_WIDTH) for width in widths(problem))
    part = attrs.evolve(whole, columns=64, stages=1, qk_width=qk_width, v_width=v_width)
    if matrix_unit(target) is MatrixUnit.FROM_REGISTERS:  # There, four warps would spill.
        return attrs.evolve(part, warps=8)
    return part


def shrinking(tiling: AttentionTiling) -> Iterator[AttentionTiling]:
    """That tiling, and then ones that need less and less shared memory."""
    while True:
        yield tiling
        if tiling.stages > 2:
            tiling = attrs.evolve(tiling, stages=tiling.stages - 1)
        elif max(tiling.rows, tiling.columns) > SMALLEST_TILE:
            rows = max(tiling.rows // 2, SMALLEST_TILE)
            columns = max(tiling.columns // 2, SMALLEST_TILE)
            tiling = attrs.evolve(tiling, rows=rows, columns=columns, warps=4)
        elif tiling.stages > 1:
            tiling = attrs.evolve(tiling, stages=1)
        else:
            return
