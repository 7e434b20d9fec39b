"""The convolution kernels on the tensor cores, for any GPU, type, strides and prologue.

They are the portable matmul with other indices. Each block takes one work tile and loops over K,
and `gather.py` says where each element of an operand's tile lies in its tensor.
"""

import triton
import triton.language as tl

from hipdnn_triton.codegen.writer import Hook
from hipdnn_triton.common.divisors import fast_divmod
from hipdnn_triton.common.field_types import Scalar, Tile
from hipdnn_triton.conv.geometry import ConvGeometry
from hipdnn_triton.conv.portable import gather
from hipdnn_triton.conv.portable.gather import Pixels, Subproblem
from hipdnn_triton.gemm.portable import multiply_add
from hipdnn_triton.gemm.scheduler import TileScheduler, WorkTile, work_tile_at


@triton.jit
def conv_portable(
    source: Hook,
    filters: Hook,
    epilogue: Hook,
    scheduler: TileScheduler,
    geometry: ConvGeometry,
    CONFIG: tl.constexpr,
) -> None:
    """Fprop and dgrad. M is the pixels, and K is the patch."""
    work = work_tile_at(scheduler, tl.program_id(0), CONFIG)
    sub = gather.find_subproblem(work, geometry, CONFIG)
    rows = work.first_row + tl.arange(0, CONFIG.tile_m)
    pixels = gather.pixels_at(tl.expand_dims(rows, CONFIG.source_channel_axis), geometry)
    accumulator = _mainloop(source, filters, scheduler, geometry, work, sub, pixels, None, CONFIG)

    # Among merged groups, an infinity times a zero off the diagonal would give NaN to a group that
    # never read it. That is rare, so a tile with a NaN is computed again, one group at a time.
    if CONFIG.groups_merged > 1 and accumulator.dtype.is_floating():  # noqa: SIM102 - a constant.
        if tl.max((accumulator != accumulator).to(tl.int32)) > 0:
            column_groups, _ = fast_divmod(sub.columns, geometry.column_channels.per_group)
            for group in range(CONFIG.groups_merged):
                alone = _mainloop(
                    source, filters, scheduler, geometry, work, sub, pixels, group, CONFIG
                )
                accumulator = tl.where(column_groups == group, alone, accumulator)

    if CONFIG.result_channel_axis == 0:
        _finish(tl.trans(accumulator), epilogue, work, _transposed(sub), rows, geometry, CONFIG)
    else:
        _finish(accumulator, epilogue, work, sub, rows, geometry, CONFIG)


@triton.jit
def _transposed(sub: Subproblem) -> Subproblem:
    return Subproblem(
        group_set=sub.group_set,
        columns=tl.trans(sub.columns),
        runs=sub.runs,
        filter_sizes=sub.filter_sizes,
        first_positions=sub.first_positions,
        first_reads=sub.first_reads,
        remainders=sub.remainders,
    )


@triton.jit
def _finish(
    accumulator: Tile,
    epilogue: Hook,
    work: WorkTile,
    sub: Subproblem,
    rows: Tile,
    geometry: ConvGeometry,
    CONFIG: tl.constexpr,
) -> None:
    pixels = gather.pixels_at(tl.expand_dims(rows, CONFIG.result_channel_axis), geometry)
    axes = gather.plain_axes(gather.pixel_axes(pixels, sub, geometry, CONFIG))
    epilogue.function(accumulator, work.batch + axes, epilogue.inputs)


@triton.jit
def _mainloop(
    source: Hook,
    filters: Hook,
    scheduler: TileScheduler,
    geometry: ConvGeometry,
    work: WorkTile,
    sub: Subproblem,
    pixels: Pixels,
    only_group: Scalar,
    CONFIG: tl.constexpr,
) -> Tile:
    """Unless `only_group` is None, the source's other groups count as zeros."""
    TILE_K: tl.constexpr = CONFIG.tile_k
    accumulator = tl.zeros([CONFIG.tile_m, CONFIG.tile_n], CONFIG.accumulator_type)
    # This subproblem's patch may be shorter than the longest.
    end = tl.minimum(work.first_k_tile + scheduler.k_tiles, tl.cdiv(sub.runs * CONFIG.run, TILE_K))
    # The rare second pass is not pipelined, so that it needs no stages of its own.
    for k_tile in tl.range(work.first_k_tile, end, num_stages=None if only_group is None else 1):
        a_columns = gather.patch_at(
            k_tile, sub, geometry, TILE_K, CONFIG.source_channel_axis, CONFIG
        )
        b_rows = gather.patch_at(k_tile, sub, geometry, TILE_K, TILE_AXIS=0, CONFIG=CONFIG)
        if only_group is not None:
            a_columns = gather.in_one_group(a_columns, only_group, geometry)
        a_axes = gather.source_axes(pixels, a_columns, sub, geometry, CONFIG)
        a_tile = source.function(0, work.batch + a_axes, source.inputs)
        if CONFIG.source_channel_axis == 0:
            a_tile = tl.trans(a_tile)
        b_axes = gather.filter_axes(b_rows, sub, geometry, CONFIG)
        b_tile = filters.function(0, work.batch + b_axes, filters.inputs)
        accumulator = multiply_add(a_tile, b_tile, accumulator, CONFIG)
    return accumulator


@triton.jit
def conv_wgrad_portable(
    source: Hook,
    dy: Hook,
    epilogue: Hook,
    scheduler: TileScheduler,
    geometry: ConvGeometry,
    CONFIG: tl.constexpr,
) -> None:
    """M is the patch, and K is the pixels."""
    work = work_tile_at(scheduler, tl.program_id(0), CONFIG)
    sub = gather.find_subproblem(work, geometry, CONFIG)
    piece = work.first_row // CONFIG.tile_m
    patch = gather.patch_at(piece, sub, geometry, CONFIG.tile_m, TILE_AXIS=0, CONFIG=CONFIG)
    _, has_column = gather.channel_axis(sub.columns, sub, geometry.column_channels)
    accumulator = tl.zeros([CONFIG.tile_m, CONFIG.tile_n], CONFIG.accumulator_type)
    for k_tile in range(work.first_k_tile, work.first_k_tile + scheduler.k_tiles):
        flat = k_tile * CONFIG.tile_k + tl.arange(0, CONFIG.tile_k)
        a_columns = gather.pixels_at(flat[None, :], geometry)
        b_rows = gather.pixels_at(flat[:, None], geometry)
        a_axes = gather.source_axes(a_columns, patch, sub, geometry, CONFIG)
        a_tile = source.function(0, work.batch + a_axes, source.inputs)
        b_rows = Pixels(b_rows.image, b_rows.indices, b_rows.inside & has_column)
        b_axes = gather.pixel_axes(b_rows, sub, geometry, CONFIG)
        b_tile = dy.function(0, work.batch + b_axes, dy.inputs)
        accumulator = multiply_add(a_tile, b_tile, accumulator, CONFIG)
    axes = gather.plain_axes(gather.filter_axes(patch, sub, geometry, CONFIG))
    epilogue.function(accumulator, work.batch + axes, epilogue.inputs)
