"""Which tile of C a block computes, and over which part of K. Both tiers use it.

Tiles go down a band of rows before they go across, so that those in flight share their operands in
the L2 cache.
"""

import math
import operator
from typing import Any, NamedTuple

import triton
import triton.language as tl

from hipdnn_py.ir.layout import cdiv
from hipdnn_py.ir.problems import Matmul
from hipdnn_triton.common.axes import Extent, extent_of, size_argument, unravel
from hipdnn_triton.runtime.arguments import Integer

_BAND_ROWS = 2048


class Divisor(NamedTuple):
    """With its reciprocal, since a division takes a hundred cycles, and the tensor cores wait."""

    size: Any
    multiplier: Any
    shift: Any


class Shape(NamedTuple):
    """With split-K, the first batch axis counts the splits."""

    batch: Extent
    a_repeats: Any  # For each batch axis, how many of C's matrices share one of A's.
    b_repeats: Any
    rows: Any
    columns: Any
    depth: Any
    steps: Any  # Of each job.
    steps_between_splits: Any
    jobs: Any
    # These count tiles.
    matrix: Divisor
    band: Divisor
    band_height: Divisor
    last_band_height: Divisor


class Job(NamedTuple):
    batch: Any  # An axis for each.
    first_row: Any
    first_column: Any
    first_step: Any


def divisor_of(size: int) -> Divisor:
    shift = 31 + (size - 1).bit_length()
    return Divisor(size, Integer(cdiv(1 << shift, size), 64), shift)


def job_count(problem: Matmul, rows: int, columns: int) -> int:
    *batch, m, n = problem.epilogue.dims
    return math.prod(batch) * cdiv(m, rows) * cdiv(n, columns)


def shape_of(problem: Matmul, tile: tuple[int, int, int], splits: int) -> Shape:
    a, b, c = problem.a, problem.b, problem.epilogue
    down, across, steps = map(cdiv, (*c.dims[-2:], a.dims[-1]), tile)
    height, steps = min(down, cdiv(_BAND_ROWS, tile[0])), cdiv(steps, splits)
    depths = size_argument([a], -1), size_argument([b], -2)
    return Shape(
        batch=extent_of([Integer(size) for size in c.dims[:-2]]),
        a_repeats=tuple(map(operator.floordiv, c.dims[:-2], a.dims)),
        b_repeats=tuple(map(operator.floordiv, c.dims[:-2], b.dims)),
        rows=size_argument([a, c], -2),
        columns=size_argument([b, c], -1),
        depth=max(depths, key=lambda size: size.multiple_of),
        steps=steps,
        steps_between_splits=steps if splits > 1 else 0,
        jobs=job_count(problem, *tile[:2]),
        matrix=divisor_of(down * across),
        band=divisor_of(height * across),
        band_height=divisor_of(height),
        last_band_height=divisor_of(down % height or height),
    )


@triton.jit
def divided(number: tl.tensor, divisor: Divisor) -> tl.tuple:
    quotient = (tl.cast(number, tl.int64) * divisor.multiplier >> divisor.shift).to(tl.int32)
    return quotient, number - quotient * divisor.size


@triton.jit
def job_at(shape: Shape, position: tl.tensor, TILE: tl.constexpr) -> Job:
    matrix, tile = divided(position, shape.matrix)
    band, in_band = divided(tile, shape.band)
    column, row = divided(in_band, shape.band_height)
    if tile - in_band > shape.matrix.size - shape.band.size:
        column, row = divided(in_band, shape.last_band_height)
    row += band * shape.band_height.size
    batch = unravel(matrix, shape.batch)
    first_step = batch[0][0] * shape.steps_between_splits
    return Job(batch, row * TILE.rows, column * TILE.columns, first_step)


@triton.jit
def batch_of_operand(job: Job, repeats: tl.tuple) -> tl.tuple:
    axes: tl.tuple = ()
    for number in tl.static_range(len(repeats)):
        at, inside = job.batch[number]
        axes = axes + ((at // repeats[number], inside),)
    return axes
