"""Which sequences the decode kernels take, their tile sizes, and their launches."""

import math
import operator
from collections.abc import Iterable, Iterator

import attrs
import torch
import triton.language as tl
from triton.runtime import JITFunction

from hipdnn_py.dispatch.target import Target
from hipdnn_py.ir.attention import Attention
from hipdnn_py.ir.layout import cdiv
from hipdnn_py.ir.sizes import maximum, minimum
from hipdnn_py.ir.values import TensorSpec
from hipdnn_triton.attention.decode import kernels
from hipdnn_triton.attention.decode.splits import START_UNITS, DecodeGrid, PartialResults, Results
from hipdnn_triton.attention.portable import tilings
from hipdnn_triton.attention.portable.launches import portable_launch
from hipdnn_triton.attention.portable.operands import Operands
from hipdnn_triton.attention.portable.tilings import SMALLEST_TILE
from hipdnn_triton.attention.sequences.tables import unchecked_table
from hipdnn_triton.attention.signatures import AttentionTiling, RowTiling, padded_width
from hipdnn_triton.attention.step_builder import StepBuilder
from hipdnn_triton.common.early_start import started_early
from hipdnn_triton.common.support import MatrixUnit, matrix_unit
from hipdnn_triton.common.views import View, view_of
from hipdnn_triton.runtime.arguments import Pointer
from hipdnn_triton.runtime.launch import Launch, first_that_fits
from hipdnn_triton.runtime.triton_internals import RELEASE

_MOST_ROWS = 64
_MOST_ACCUMULATOR_ELEMENTS = 64 * 128
_BYTES_PER_WARP = 8 * 2**10  # Of K and V together, in one iteration.
_WARPS_PER_SM = 8  # Its registers hold no more.
_STAGES = 3  # Two leave the loads waiting, and four gain nothing.
_FEWEST_UNITS_PER_SPLIT = 4
# How many slots the combining kernel loads at once.
_FEW_SLOTS, _SOME_SLOTS, _MANY_SLOTS = 4, 16, 64
_WIDE_V = 256


def heads_per_group(problem: Attention) -> int:
    return math.gcd(problem.heads_per_k, problem.heads_per_v)


def most_queries(problem: Attention) -> int:
    """Past this, the other kernels' tiles are full enough."""
    return max(_MOST_ROWS // heads_per_group(problem), SMALLEST_TILE)


def v_may_be_k(problem: Attention) -> bool:
    """In latent attention V is the first columns of a wide K, and one load can serve both."""
    k, v, tables = problem.k, problem.v, problem.page_tables
    first_part = tilings.widths(problem)[0]  # A wide K is loaded in two parts.
    if problem.qk_dim <= first_part or problem.v_dim != first_part:
        return False
    if tables and not (len(tables) == 2 and _lie_alike(tables["k"], tables["v"])):
        return False
    return _lie_alike(k, v)


def _lie_alike(one: TensorSpec, other: TensorSpec) -> bool:
    fields = operator.attrgetter("data_type", "strides", "ragged_offset", "ragged_multiplier")
    return one.dims[:3] == other.dims[:3] and fields(one) == fields(other)


def decode_tilings(problem: Attention, target: Target, queries: int) -> Iterator[AttentionTiling]:
    qk_width, v_width = tilings.widths(problem)
    width = max(qk_width, v_width)
    if tilings.operand_type(problem) == tl.float32:
        # Float32 operands take registers too, so they count twice.
        most_rows, element_bytes = SMALLEST_TILE, 8
    else:
        most_rows = max(min(_MOST_ROWS, _MOST_ACCUMULATOR_ELEMENTS // width), SMALLEST_TILE)
        element_bytes = problem.k.torch_type.itemsize
    rows = min(padded_width(queries * heads_per_group(problem), SMALLEST_TILE), most_rows)
    # Every warp looks up all of a tile's pages, which costs more under Triton 3.6.
    has_slow_pages = problem.page_tables and RELEASE < (3, 8)
    warps = 2 if has_slow_pages and rows == SMALLEST_TILE and width <= 128 else 4
    is_very_wide = problem.qk_dim > qk_width or width > 512
    if is_very_wide and matrix_unit(target) is not MatrixUnit.CDNA:
        warps = 8  # Each warp holds all of so wide a Q, which leaves it room for little of O.
    bytes_per_key = (1 if v_may_be_k(problem) else 2) * width * element_bytes
    columns = min(warps * _BYTES_PER_WARP // bytes_per_key, 32 * warps)
    preferred = AttentionTiling(
        tier="portable",
        rows=rows,
        columns=max(columns, SMALLEST_TILE),
        qk_width=qk_width,
        v_width=v_width,
        warps=warps,
        stages=_STAGES,
    )
    return tilings.shrinking(preferred)


def add_for_short_sequences(builder: StepBuilder) -> None:
    """Takes the decoding sequences from a batch that may also have long ones."""
    problem, side = builder.problem, builder.problem.query_side
    mean_queries = cdiv(side.max_total, problem.batch)
    is_usually_short = mean_queries <= most_queries(problem)
    is_serving = problem.page_tables or is_usually_short
    if is_serving and (side.lengths or side.starts) and "blockmask" not in problem.options:
        queries = max(SMALLEST_TILE // heads_per_group(problem), 1)  # They fill one tile.
        if is_usually_short:
            queries = max(queries, mean_queries)
        builder.arguments.tables.decoded_queries = queries
        add_launches(builder, queries, decode_tilings(problem, builder.target, queries))


def add_launches(builder: StepBuilder, queries: int, choices: Iterable[AttentionTiling]) -> None:
    """For the sequences that have up to this many queries, with the first tiling that fits."""
    warps = _WARPS_PER_SM * builder.target.sm_count
    candidates = (
        main_launch(builder, kernels.sdpa_decode, queries, tiling, warps // tiling.warps)
        for tiling in choices
    )
    add_with_combining(builder, first_that_fits(candidates, builder.target))


def add_with_combining(builder: StepBuilder, main: Launch) -> None:
    builder.add(main)
    grid = main.arguments["grid"]
    assert isinstance(grid, DecodeGrid)
    if grid.splits > 1:
        builder.add_early(_combining_launch(builder, main, grid))


def main_launch(
    builder: StepBuilder,
    kernel: JITFunction,
    queries: int,
    tiling: AttentionTiling,
    resident_blocks: int,
) -> Launch:
    """With as many splits as give the GPU the blocks that it can hold at once."""
    problem = builder.problem
    group = heads_per_group(problem)
    row_tiles = cdiv(queries * group, tiling.rows)
    blocks_per_split = problem.heads // group * row_tiles
    units = problem.batch * (cdiv(problem.keys, tiling.columns) + START_UNITS.value)
    splits = maximum(
        minimum(resident_blocks // blocks_per_split, units // _FEWEST_UNITS_PER_SPLIT), 1
    )

    def reserve(columns: int) -> View:
        dims = (2 * splits if splits > 1 else 1, problem.heads, queries, columns)
        return view_of(builder.scratch.reserve(dims, torch.float32), columns)

    partials = PartialResults(
        accumulator=reserve(tiling.v_width),
        row_max=reserve(1),
        row_sum=reserve(1),
        cuts=Pointer(builder.scratch.reserve((splits, 2), torch.int32)),
    )
    launch = portable_launch(
        builder,
        kernel,
        "decode",
        tiling,
        splits * blocks_per_split,
        results=Results(
            o=builder.arguments.view("o", tiling.v_width),
            row_outputs=builder.arguments.row_outputs(),
            partials=partials,
            checked_shape=builder.arguments.shape(),
        ),
        V_MAY_BE_K=tl.constexpr(v_may_be_k(problem)),
        grid=DecodeGrid(
            batch=problem.batch,
            most_queries=queries,
            heads_per_group=group,
            row_tiles=row_tiles,
            splits=splits,
            lengths_vary=tl.constexpr(problem.has_variable_lengths),
        ),
    )
    return _beside_checks(builder, launch, tiling) if builder.checks_run_beside else launch


def can_run_beside_checks(problem: Attention) -> bool:
    """Whether a length alone says where a sequence's rows are."""
    has_starts = problem.query_side.starts or problem.key_side.starts
    is_ragged = any(tensor.ragged_offset for tensor in problem.operands.values())
    return problem.has_variable_lengths and not has_starts and not is_ragged


def _beside_checks(builder: StepBuilder, launch: Launch, tiling: AttentionTiling) -> Launch:
    """The same launch, which reads no table of the checks until it has waited for them."""
    problem, arguments = builder.problem, builder.arguments
    operands = launch.arguments["operands"]
    assert isinstance(operands, Operands)
    unchecked = {
        "operands": operands._replace(
            q=arguments.view_by_strides("q", tiling.qk_width),
            k=arguments.view_by_strides("k", tiling.qk_width),
            v=arguments.view_by_strides("v", tiling.v_width),
        ),
        "shape": arguments.shape()._replace(
            queries=unchecked_table(problem.query_side), keys=unchecked_table(problem.key_side)
        ),
    }
    launch = attrs.evolve(launch, arguments={**launch.arguments, **unchecked})
    return started_early(launch, builder.target)


def _combining_launch(builder: StepBuilder, main: Launch, grid: DecodeGrid) -> Launch:
    width = padded_width(builder.problem.v_dim, at_least=SMALLEST_TILE)
    slots = _MANY_SLOTS if grid.splits > _SOME_SLOTS * grid.batch else _SOME_SLOTS
    if width > _WIDE_V and grid.splits < _FEW_SLOTS * grid.batch:
        slots = _FEW_SLOTS  # The slots that do not exist would take most of its time.
    columns_per_warp = 256 if slots == _FEW_SLOTS else 64
    tiling = RowTiling(rows=slots, warps=cdiv(width, columns_per_warp))
    arguments = {
        **main.arguments,
        "WIDTH": tl.constexpr(width),
        "SLOTS_AT_ONCE": tl.constexpr(slots),
    }
    options = {"num_warps": tiling.warps}
    blocks = (grid.splits - 1) * builder.problem.heads * grid.most_queries  # The last cuts none.
    return builder.launch(
        kernels.sdpa_decode_combine, "decode_combine", tiling, blocks, arguments, options
    )
