"""The kernel: one warp loads boxes by TMA, and the matmul's two warpgroups multiply them."""

from typing import Any, NamedTuple

from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import tma

from hipdnn_triton.codegen.writer import Hook
from hipdnn_triton.common.axes import along
from hipdnn_triton.common.hopper.compat import tma_load
from hipdnn_triton.conv.hopper import boxes
from hipdnn_triton.matmul import jobs
from hipdnn_triton.matmul.hopper import products, tiles
from hipdnn_triton.matmul.hopper.products import Shared, multiply
from hipdnn_triton.matmul.jobs import Divisor, Job, Shape, divided

_RUN = gl.constexpr(boxes.RUN)


class Geometry(NamedTuple):
    axes: Any
    runs: Divisor  # In one tap.
    taps: Any
    inner: Any  # The channels of the source, and of the tile's columns.
    outer: Any


@gluon.jit
def conv_hopper(
    a: tma.tensor_descriptor,
    b: tma.tensor_descriptor,
    c: tma.tensor_descriptor,
    epilogue: Hook,
    place: Hook,
    shape: Shape,
    geometry: Geometry,
    TILE: gl.constexpr,
) -> None:
    shared = products.new_shared(a, b, 1, TILE)
    SUM: gl.constexpr = gl.float32
    gl.warp_specialize(
        [
            (multiply, (c, epilogue, place, shared, None, shape, TILE, SUM, gl.constexpr(0))),
            (multiply, (c, epilogue, place, shared, None, shape, TILE, SUM, gl.constexpr(1))),
            (_load, (a, b, shared, shape, geometry, TILE)),
        ],
        worker_num_warps=[4, 1],
        worker_num_regs=[224, 56],
    )


@gluon.jit
def _corners(box: gl.tensor, tap: gl.tensor, axes: gl.tuple) -> gl.tuple:
    """A box's first position, and the first pixel that a tap reads for it."""
    positions: gl.tuple = ()
    reads: gl.tuple = ()
    for number in gl.static_range(len(axes) - 1, -1, -1):
        axis, at, step = axes[number], box, tap
        if number > 0:
            box, at = divided(box, axis.boxes)
            tap, step = divided(tap, axis.taps)
        first = at * axis.length
        positions = (first,) + positions
        reads = (first * axis.read_stride + axis.first_read + step * axis.read_step,) + reads
    return positions, reads


@gluon.jit
def _load(
    a: tma.tensor_descriptor,
    b: tma.tensor_descriptor,
    shared: Shared,
    shape: Shape,
    geometry: Geometry,
    TILE: gl.constexpr,
) -> None:
    """A warpgroup's rows are a box, and a step a run of the patch. In wgrad they trade places."""
    count = 0
    for position in range(gl.program_id(0), shape.jobs, gl.num_programs(0)):
        job = jobs.job_at(shape, position, TILE)
        first_part = job.first_row // (TILE.rows // TILE.sharers)
        for step in range(job.first_step, job.first_step + shape.steps):
            slot, full = products.claim_slot(a, b, shared, count, TILE)
            for part in gl.static_range(TILE.sharers):
                tap, run = divided(first_part + part if TILE.is_wgrad else step, geometry.runs)
                box = step if TILE.is_wgrad else first_part + part
                positions, reads = _corners(box, tap, geometry.axes)
                tma_load(a, reads + (run * _RUN,), full, shared.a.index(slot * TILE.sharers + part))
            if TILE.is_wgrad:
                corner = positions + (job.first_column,)
            else:
                batch = ((geometry.taps - 1 - tap if TILE.is_flipped else tap, True),)
                corner = tiles.coordinates(
                    batch, run * _RUN, job.first_column, TILE.b_is_transposed
                )
            tma_load(b, corner, full, shared.b.index(slot))
            count += 1


@gluon.jit
def place_in_image(
    job: Job, first: gl.tuple, offsets: gl.tuple, geometry: Geometry, TILE: gl.constexpr
) -> gl.tuple:
    corner, _ = _corners(first[0] // (TILE.rows // TILE.sharers), 0, geometry.axes)
    axes = job.batch
    for number in gl.static_range(len(geometry.axes)):
        axis = geometry.axes[number]
        index = corner[number] + offsets[0] // axis.inner % axis.length
        axes = axes + (along(index, axis.positions),)
    return axes + (along(first[1] + offsets[1], geometry.outer),), corner + (first[1],)


@gluon.jit
def place_in_filters(
    job: Job, first: gl.tuple, offsets: gl.tuple, geometry: Geometry, TILE: gl.constexpr
) -> gl.tuple:
    tap, run = divided(first[0] // _RUN, geometry.runs)
    inside = tap < geometry.taps
    rest = geometry.taps - 1 - tap if TILE.is_flipped else tap
    axes: gl.tuple = (along(run * _RUN + offsets[0], geometry.inner),)
    for number in gl.static_range(len(geometry.axes) - 1, 0, -1):
        rest, index = divided(rest, geometry.axes[number].taps)
        axes = ((index, inside),) + axes
    return job.batch + (along(first[1] + offsets[1], geometry.outer),) + axes, 0
