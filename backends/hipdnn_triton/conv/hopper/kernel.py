"""The Hopper convolution: the warp-specialized GEMM, with a producer that loads boxes of pixels.

One load brings a box of pixels by a run of channels, moved by one filter position. That is a
tile of the im2col matrix, so the consumer warpgroups in `gemm/hopper/` need not know the
difference. The two `locate_*` functions tell their epilogue where its results belong.

The subproblems of a strided dgrad, which `conv/geometry.py` explains, follow each other along M.
"""

from typing import NamedTuple

from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import tma

from hipdnn_triton.common.axes import along
from hipdnn_triton.common.divisors import Divisor, fast_divmod
from hipdnn_triton.common.field_types import Scalar
from hipdnn_triton.common.hopper.compat import tma_load
from hipdnn_triton.conv.hopper.boxes import BoxAxis
from hipdnn_triton.gemm.hopper.consumer import FIRST, SECOND, consume
from hipdnn_triton.gemm.hopper.epilogue import Epilogue, StagedTensors, Subtile
from hipdnn_triton.gemm.hopper.pieces import count_pieces, piece_at
from hipdnn_triton.gemm.hopper.storage import (
    SharedStorage,
    a_tile,
    acquire_stage,
    allocate_storage,
    load_b,
    tma_coordinates,
)
from hipdnn_triton.gemm.scheduler import TileScheduler, WorkTile
from hipdnn_triton.gemm.statistics import Statistics


class BoxGeometry(NamedTuple):
    axes: tuple[BoxAxis, ...]  # The batch, and then the spatial axes.
    runs_per_position: Divisor
    filter_positions: Scalar
    source_channels: Scalar
    column_channels: Scalar  # Those along the GEMM's N.
    boxes_per_subproblem: Divisor | None  # With those that fill up its last tile.


@gluon.jit
def conv_hopper(
    a: tma.tensor_descriptor,
    b: tma.tensor_descriptor,
    c: tma.tensor_descriptor,
    second_c: tma.tensor_descriptor,
    third_c: tma.tensor_descriptor,
    d: tma.tensor_descriptor,
    second_d: tma.tensor_descriptor,
    epilogue: Epilogue,
    statistics: Statistics,
    scheduler: TileScheduler,
    geometry: BoxGeometry,
    CONFIG: gl.constexpr,
) -> None:
    tensors = StagedTensors(c, second_c, third_c, d, second_d)
    storage = allocate_storage(a, b, PRODUCERS=1, CONFIG=CONFIG)
    gl.warp_specialize(
        [
            (consume, (tensors, epilogue, statistics, storage, None, scheduler, FIRST, CONFIG)),
            (consume, (tensors, epilogue, statistics, storage, None, scheduler, SECOND, CONFIG)),
            (_produce, (a, b, storage, scheduler, geometry, CONFIG)),
        ],
        worker_num_warps=[4, 1],
        worker_num_regs=[224, 56],
    )


@gluon.jit
def _first_positions(part: Scalar, geometry: BoxGeometry, CONFIG: gl.constexpr) -> gl.tuple:
    """For a consumer's rows: their box, and on each axis their subproblem's first position."""
    subproblem, box = 0, part
    if CONFIG.has_subproblems:
        subproblem, box = fast_divmod(part, geometry.boxes_per_subproblem)
    firsts: gl.tuple = ()
    for number in gl.static_range(len(geometry.axes) - 1, -1, -1):
        firsts = (subproblem % geometry.axes[number].stride,) + firsts
        subproblem //= geometry.axes[number].stride
    return box, firsts


@gluon.jit
def _box_corners(box: Scalar, position: Scalar, firsts: gl.tuple, axes: gl.tuple) -> gl.tuple:
    """A box's first pixel, and where that pixel reads the source for this filter position."""
    pixel: gl.tuple = ()
    read: gl.tuple = ()
    for number in gl.static_range(len(axes) - 1, -1, -1):
        axis = axes[number]
        if number > 0:
            box, box_index = fast_divmod(box, axis.boxes)
            position, position_index = fast_divmod(position, axis.filter_size)
        else:
            box_index, position_index = box, position
        first = box_index * axis.length
        first_read = axis.first_read - (firsts[number] + axis.padding_shortfall) // axis.stride
        pixel = (first,) + pixel
        read = (first * axis.read_stride + first_read + position_index * axis.read_step,) + read
    return pixel, read


@gluon.jit
def _in_strides(read: gl.tuple, axes: gl.tuple) -> gl.tuple:
    """The same pixel's coordinates in a descriptor with a remainder axis."""
    coordinates: gl.tuple = ()
    on_remainder_axis = 0
    for number in gl.static_range(len(axes)):
        axis = axes[number]
        remainder = (read[number] % axis.stride + axis.stride) % axis.stride  # Also in the padding.
        coordinates = coordinates + ((read[number] - remainder) // axis.stride,)
        on_remainder_axis += remainder * axis.remainder_step
    return coordinates + (on_remainder_axis,)


@gluon.jit
def _in_whole_filter(position: Scalar, firsts: gl.tuple, axes: gl.tuple) -> gl.tuple:
    """A position of the longest subproblem as one of the filter, and whether this one has it."""
    flat, inner, exists = 0, 1, position >= 0
    for number in gl.static_range(len(axes) - 1, 0, -1):
        position, own_index = fast_divmod(position, axes[number].filter_size)
        index = firsts[number] + own_index * axes[number].stride
        exists &= index < axes[number].whole_filter_size
        flat += index * inner
        inner *= axes[number].whole_filter_size
    return flat, exists


@gluon.jit
def _produce(
    a: tma.tensor_descriptor,
    b: tma.tensor_descriptor,
    storage: SharedStorage,
    scheduler: TileScheduler,
    geometry: BoxGeometry,
    CONFIG: gl.constexpr,
) -> None:
    count = 0
    for number in range(count_pieces(scheduler, CONFIG)):
        work, k_tiles = piece_at(scheduler, number, CONFIG)
        first_part, firsts = _first_positions(work.first_row // CONFIG.consumer_m, geometry, CONFIG)
        for k_tile in range(work.first_k_tile, work.first_k_tile + k_tiles):
            exists = True
            if CONFIG.has_subproblems:
                position, _ = fast_divmod(k_tile, geometry.runs_per_position)
                _, exists = _in_whole_filter(position, firsts, geometry.axes)
            if exists:
                _load(a, b, storage, count, work, first_part, firsts, k_tile, geometry, CONFIG)
                count += 1


@gluon.jit
def _load(
    a: tma.tensor_descriptor,
    b: tma.tensor_descriptor,
    storage: SharedStorage,
    count: Scalar,
    work: WorkTile,
    first_part: Scalar,
    firsts: gl.tuple,
    k_tile: Scalar,
    geometry: BoxGeometry,
    CONFIG: gl.constexpr,
) -> None:
    stage, full = acquire_stage(a, b, storage, count, CONFIG)
    for part in gl.static_range(CONFIG.consumers_per_tile):
        if CONFIG.is_wgrad:  # A consumer's rows are a run, and a K tile is a box.
            position, run = fast_divmod(first_part + part, geometry.runs_per_position)
            # Rows past the patch's end are not stored, and TMA is slow to fill them with zeros.
            position = gl.minimum(position, geometry.filter_positions - 1)
            box = k_tile
        else:  # A consumer's rows are a box, and a K tile is a run.
            position, run = fast_divmod(k_tile, geometry.runs_per_position)
            box = first_part + part
        if CONFIG.group_channels:
            run = work.first_column // CONFIG.tile_n
        pixel, read = _box_corners(box, position, firsts, geometry.axes)
        if CONFIG.source_has_remainders:
            read = _in_strides(read, geometry.axes)
        tma_load(a, read + (run * CONFIG.run,), full, a_tile(storage, stage, part, CONFIG))
    # B depends only on the K tile, so the last part's values serve for all.
    if CONFIG.is_wgrad:
        b_start = pixel + (work.first_column,)
    else:
        if CONFIG.has_subproblems:
            position, _ = _in_whole_filter(position, firsts, geometry.axes)
        matrix = ((_stored_position(position, geometry, CONFIG), True),)
        if CONFIG.diagonal_block:  # In either direction, w is a row of channels for each filter.
            first_channel = gl.cast(0, gl.int32)
            b_start = tma_coordinates(matrix, work.first_column, first_channel, TRANSPOSED=False)
        else:
            k = run * CONFIG.run
            b_start = tma_coordinates(matrix, k, work.first_column, CONFIG.b_is_transposed)
    load_b(b, None, b_start, geometry.column_channels, full, storage, stage, CONFIG)


@gluon.jit
def _stored_position(position: Scalar, geometry: BoxGeometry, CONFIG: gl.constexpr) -> Scalar:
    """Where a filter position lies in w. To flip every axis is to reverse their flat order."""
    return geometry.filter_positions - 1 - position if CONFIG.is_flipped else position


@gluon.jit
def locate_in_image(subtile: Subtile, geometry: BoxGeometry, CONFIG: gl.constexpr) -> gl.tuple:
    """The epilogue's axes and TMA's coordinates, where the rows are the pixels of one box."""
    box, firsts = _first_positions(subtile.first_row // CONFIG.consumer_m, geometry, CONFIG)
    corner, _ = _box_corners(box, 0, firsts, geometry.axes)
    axes, on_remainder_axis = subtile.batch, 0
    for number in gl.static_range(len(geometry.axes)):
        axis = geometry.axes[number]
        index = corner[number] + subtile.row_offsets // axis.inner_pixels % axis.length
        if CONFIG.has_subproblems:
            remainder = (firsts[number] + axis.padding_shortfall) % axis.stride
            index = index * axis.stride + remainder
            on_remainder_axis += remainder * axis.remainder_step
        axes = axes + (along(index, axis.pixels),)
    if CONFIG.has_subproblems:
        corner = corner + (on_remainder_axis,)
    channels = along(subtile.first_column + subtile.column_offsets, geometry.column_channels)
    return axes + (channels,), corner + (subtile.first_column,)


@gluon.jit
def locate_in_filters(subtile: Subtile, geometry: BoxGeometry, CONFIG: gl.constexpr) -> gl.tuple:
    """The epilogue's axes and TMA's coordinates in dw, where the rows are one run."""
    position, run = fast_divmod(subtile.first_row // CONFIG.run, geometry.runs_per_position)
    inside = position < geometry.filter_positions
    rest = _stored_position(gl.where(inside, position, 0), geometry, CONFIG)
    if CONFIG.group_channels:  # Only the blocks on the diagonal are of one group.
        in_set = subtile.first_column % CONFIG.tile_n + subtile.column_offsets
        is_own = subtile.row_offsets // CONFIG.group_channels == in_set // CONFIG.group_filters
        channels = (subtile.row_offsets % CONFIG.group_channels, is_own)
    else:
        channels = along(run * CONFIG.run + subtile.row_offsets, geometry.source_channels)
    axes: gl.tuple = (channels,)
    # A run past the last filter position goes past the last channel, where TMA stores nothing.
    corner: gl.tuple = (gl.where(inside, run, geometry.runs_per_position.size) * CONFIG.run,)
    for number in gl.static_range(len(geometry.axes) - 1, 0, -1):
        rest, index = fast_divmod(rest, geometry.axes[number].filter_size)
        axes, corner = ((index, inside),) + axes, (index,) + corner
    filters = along(subtile.first_column + subtile.column_offsets, geometry.column_channels)
    split, _ = subtile.batch[0]
    return subtile.batch + (filters,) + axes, (split, subtile.first_column) + corner
