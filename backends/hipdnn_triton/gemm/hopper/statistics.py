"""A result's statistics, such as a batch norm's, taken while its tiles pass through shared memory.

The columns of the GEMM are the rows of a row region. Four lanes share a column, and each takes
every fourth element. A block keeps to the same columns for all its work tiles, so a lane holds one
running state for each, and no thread waits for another until the end. There each consumer stores
its states as one part, for `rows_merge`.
"""

from typing import NamedTuple

from triton.experimental import gluon
from triton.experimental.gluon import language as gl

from hipdnn_triton.common.field_types import Tile
from hipdnn_triton.gemm.scheduler import TileScheduler
from hipdnn_triton.gemm.statistics import Statistics
from hipdnn_triton.rows import combiners
from hipdnn_triton.rows.long_rows import store_state

_LANES = gl.constexpr(4)


class Running(NamedTuple):
    counts: Tile  # How many of the GEMM's rows each lane has seen.
    states: gl.tuple  # For each subtile, a state for each total.


class Mask(NamedTuple):
    """Which of a work tile's rows exist."""

    insides: gl.tuple  # For each of a lane's elements.
    counts: Tile


@gluon.constexpr_function
def _layout(columns: int) -> gl.BlockedLayout:
    """Of a transposed subtile. Each warp has its own columns."""
    return gl.BlockedLayout([columns // 32, 1], [8, 4], [4, 1], [0, 1])


@gluon.jit
def offsets(CONFIG: gl.constexpr) -> gl.tuple:
    """Of the rows and the columns of a transposed subtile."""
    LAYOUT: gl.constexpr = _layout(CONFIG.subtile_n)
    rows = gl.arange(0, CONFIG.consumer_m, gl.SliceLayout(0, LAYOUT))[None, :]
    return rows, gl.arange(0, CONFIG.subtile_n, gl.SliceLayout(1, LAYOUT))[:, None]


@gluon.jit
def _by_lane(tile: Tile, LAYOUT: gl.constexpr) -> gl.tuple:
    """Halves it until each part has one element for each lane. No data moves between threads."""
    if tile.shape[1] == _LANES:
        return (gl.convert_layout(tile, LAYOUT, assert_trivial=True),)
    else:
        left, right = gl.split(tile.reshape(tile.shape[0], 2, tile.shape[1] // 2).permute(0, 2, 1))
        return _by_lane(left, LAYOUT) + _by_lane(right, LAYOUT)


@gluon.jit
def start(statistics: Statistics, CONFIG: gl.constexpr) -> Running:
    LAYOUT: gl.constexpr = _layout(CONFIG.subtile_n)
    zeros = gl.zeros([CONFIG.subtile_n, _LANES], gl.float32, LAYOUT)
    states: gl.tuple = ()
    for total in gl.static_range(len(statistics.region.combiners)):
        state: gl.tuple = (zeros + statistics.region.combiners[total].start,)
        for _ in gl.static_range(statistics.region.combiners[total].state_size - 1):
            state = state + (zeros,)
        states = states + (state,)
    subtiles: gl.tuple = ()
    for _ in gl.static_range(CONFIG.tile_n // CONFIG.subtile_n):
        subtiles = subtiles + (states,)
    return Running(zeros.to(gl.int32), subtiles)


@gluon.jit
def mask_of(inside: Tile) -> Mask:
    """`inside` is shaped like a transposed subtile."""
    insides = _by_lane(inside, _layout(inside.shape[0]))
    counts = insides[0].to(gl.int32)
    for number in gl.static_range(1, len(insides)):
        counts += insides[number].to(gl.int32)
    return Mask(insides, counts)


@gluon.jit
def with_subtile(
    statistics: Statistics,
    states: gl.tuple,
    staged: gl.shared_memory_descriptor,
    mask: Mask,
    counts: Tile,
) -> gl.tuple:
    """One subtile's states, with the staged tile added. They then stand for `counts` terms."""
    LAYOUT: gl.constexpr = _layout(staged.shape[1])
    terms = statistics.region.body.compute.function(
        states,  # Stand-ins for the totals, which the terms do not read.
        (staged.permute((1, 0)).load(LAYOUT),),
        statistics.no_axes,
        statistics.region.body.compute.inputs,
        WRITES=False,
        EVICTION=None,
    )
    new_states: gl.tuple = ()
    for total in gl.static_range(len(statistics.region.combiners)):
        by_lane = _by_lane(terms[total], LAYOUT)
        more = combiners.state_of_some(
            statistics.region.combiners[total], by_lane, mask.insides, mask.counts
        )
        both = combiners.joined(
            statistics.region.combiners[total], states[total], more, mask.counts, counts
        )
        new_states = new_states + (combiners.chosen(mask.counts > 0, both, states[total]),)
    return new_states


@gluon.jit
def store(
    statistics: Statistics,
    running: Running,
    scheduler: TileScheduler,
    CONSUMER: gl.constexpr,
    CONFIG: gl.constexpr,
) -> None:
    block, tiles_across = gl.program_id(0), scheduler.tiles_per_panel.size
    part, first_column = block // tiles_across * 2 + CONSUMER, block % tiles_across * CONFIG.tile_n
    count = gl.max(gl.sum(running.counts, 1), 0)  # It is the same for every column.
    gl.store(statistics.partials.counts + part, count)
    for subtile in gl.static_range(len(running.states)):
        columns = first_column + subtile * CONFIG.subtile_n + offsets(CONFIG)[1]
        exists = columns < statistics.region.rows.size
        for total in gl.static_range(len(statistics.region.combiners)):
            lanes = running.states[subtile][total]
            state = combiners.merged(
                statistics.region.combiners[total], lanes, running.counts, count
            )
            store_state(statistics.partials, total, state, columns, exists, part)
