"""Turning a problem into kernel arguments, and collecting its launches. Both tiers use it."""

import functools
from collections.abc import Iterable
from typing import Any, NamedTuple

import attrs
import triton.language as tl

from hipdnn_py.dispatch.target import Target
from hipdnn_py.dtypes import FP8_TYPES, DataType
from hipdnn_py.ir.attention import (
    Attention,
    AttentionBackward,
    AttentionForward,
    MaskDropout,
    RandomDropout,
)
from hipdnn_py.ir.layout import cdiv
from hipdnn_py.ir.values import TensorSpec
from hipdnn_triton.attention import dropout, padding, schedule
from hipdnn_triton.attention.dropout import Dropout
from hipdnn_triton.attention.geometry import Band, Shape
from hipdnn_triton.attention.keys import RowTiling, signature_of
from hipdnn_triton.attention.lengths import GRANULE
from hipdnn_triton.attention.modifiers import Alibi, Modifiers
from hipdnn_triton.attention.order import Order
from hipdnn_triton.attention.padding import PageCheck
from hipdnn_triton.attention.pages import Pages
from hipdnn_triton.attention.planning import granules_at_most, tiles_keys
from hipdnn_triton.attention.scaling import OutputScaling, sdpa_reset_amax
from hipdnn_triton.attention.score_tensors import ScoreView
from hipdnn_triton.attention.sequence_tables import SequenceTables, vector_of
from hipdnn_triton.attention.softmax import RowOutputs, Scale
from hipdnn_triton.codegen.score_hooks import score_hook
from hipdnn_triton.common.support import has_fp8_types
from hipdnn_triton.common.views import View, fp8_view_of, view_of
from hipdnn_triton.runtime.arguments import (
    Capacity,
    HostScalar,
    Integer,
    Pointer,
    Scratch,
    scalar_argument,
)
from hipdnn_triton.runtime.launch import Launch, TritonStep, first_that_fits

# What the heads in flight may keep in the L2 cache: about half of a data-centre GPU's.
_CACHE_BUDGET_BYTES = 24 * 2**20
# A scale outside this range could leave float32's once it is folded into an exponent.
_FOLDABLE_SCALES = (2.0**-60, 2.0**60)


class Jobs(NamedTuple):
    order: Order
    at_most: int


def _scalars(tensors: Iterable[TensorSpec]) -> tuple[Any, ...]:
    return tuple(map(scalar_argument, tensors))


def _bits(amax: TensorSpec | None) -> Pointer | None:
    return Pointer(attrs.evolve(amax, data_type=DataType.INT32)) if amax else None


class StepBuilder:
    def __init__(self, problem: Attention, target: Target) -> None:
        self.problem, self.target = problem, target
        self.scratch = Scratch()
        self.tables = SequenceTables(problem, self.scratch)
        self._launches: list[Launch] = []

    # Launches

    def launch(
        self,
        kernel: Any,
        name: str,
        algorithm: Any,
        blocks: int,
        arguments: dict[str, Any],
        **options: int,
    ) -> Launch:
        signature = signature_of(name, self.problem)
        return Launch(kernel, signature, algorithm, blocks, arguments, options)

    def add(self, candidates: Iterable[Launch]) -> None:
        self._launches.append(first_that_fits(candidates, self.target))

    def add_pass(
        self, kernel: Any, name: str, tiling: RowTiling, blocks: int, /, **arguments: Any
    ) -> None:
        self.add([self.launch(kernel, name, tiling, blocks, arguments, num_warps=tiling.warps)])

    def finish(self) -> TritonStep:
        """Put the passes that options need around the launches added so far."""
        problem, scaling, main = self.problem, self.problem.scaling, self._launches
        self._launches = []
        if problem.has_variable_lengths:
            self._add_sequence_passes()
        if amaxes := tuple(filter(None, map(_bits, (scaling.amax_s, scaling.amax_o)))):
            self.add_pass(sdpa_reset_amax, "reset_amax", RowTiling(1, 1), 1, amaxes=amaxes)
        if isinstance(problem.dropout, RandomDropout) and (dump := problem.dropout.dump):
            batch, heads, queries, _ = dump.dims
            self.add_pass(
                dropout.sdpa_dump_dropout,
                "dump_dropout",
                RowTiling(dropout.DUMP_TILE.value, 4),
                batch * heads * cdiv(queries, dropout.DUMP_TILE.value),
                dump=view_of(dump, tile_columns=0),
                dropout=self.modifiers.dropout,
                heads=heads,
                queries=queries,
            )
        self._launches += main
        if problem.has_variable_lengths:
            self._add_marking_of_bad_sums()
        return TritonStep(self._launches, self.scratch.size, self.target)

    def _add_sequence_passes(self) -> None:
        problem, tables = self.problem, self.tables
        results, arguments = tables.padded_results(), tables.schedule_arguments()
        self.add_pass(schedule.sdpa_schedule, "schedule", RowTiling(256, 4), 1, **arguments)

        page_check = PageCheck()
        if problem.page_tables:
            distinct = tuple(dict.fromkeys(map(self.pages, problem.page_tables)))
            page_check = PageCheck(distinct, self.shape(), tables.clamped_queries)
        heads = problem.batch * problem.heads
        rows = max(problem.query_side.rows, problem.key_side.rows * tiles_keys(problem))
        parts = min(cdiv(4 * self.target.sm_count, heads), cdiv(rows, padding.ROWS.value))
        self.add_pass(
            padding.sdpa_fill_padding,
            "fill_padding",
            RowTiling(padding.ROWS.value, 4),
            heads * parts,
            results=results,
            bad_flags=tables.bad_flags,
            page_check=page_check,
            batch=problem.batch,
            heads=problem.heads,
            parts=parts,
        )

    def _add_marking_of_bad_sums(self) -> None:
        problem = self.problem
        sums = [problem.scaling.amax_s, problem.scaling.amax_o]
        if isinstance(problem, AttentionBackward):
            sums += [problem.dbias, problem.dsink]
        for total in filter(None, sums):
            batch, heads, rows, _ = total.with_rank(4).dims
            self.add_pass(
                padding.sdpa_mark_bad_sum,
                "mark_bad_sum",
                RowTiling(padding.ROWS.value, 4),
                batch * heads,
                total=view_of(total.with_rank(4), tile_columns=0),
                bad_flags=self.tables.bad_flags,
                sequences=problem.batch // batch,
                heads=heads,
                rows=rows,
            )

    # Tensors

    def view(self, port: str, tile_columns: int = 1) -> View:
        tensor = self.problem.tensors.get(port)
        if tensor is None:
            return View()
        view = view_of(tensor, tile_columns)
        if tensor.data_type in FP8_TYPES and not has_fp8_types(self.target):
            view = fp8_view_of(tensor, tile_columns)
        if port in self.problem.page_tables:
            return view
        return self.tables.located(view, tensor, port in self.problem.query_tensors)

    def pages(self, port: str) -> Pages:
        if (table := self.problem.page_tables.get(port)) is None:
            return Pages()
        count, _, size, _ = self.problem.tensors[port].dims
        strides = (Integer(stride, 64) for stride in table.effective_strides[:3])
        view = View(Pointer(table), None, *strides)
        ragged: tuple[Any, ...] = ()
        if table.ragged_offset:
            view = view._replace(batch_stride=Integer(table.ragged_multiplier, 64))
            ragged = vector_of(table.ragged_offset), Capacity(table.uid)
        return Pages(view, count - 1, tl.constexpr(size), *ragged)

    def score_view(self, tensor: TensorSpec | None) -> ScoreView:
        if tensor is None:
            return ScoreView()
        _, _, queries, keys = tensor.dims
        unit = tensor.start_unit
        if keys % unit or self.problem.packed_axes(tensor)[1]:
            unit = 1
        per_sequence, per_head, per_query, per_key = tensor.effective_strides
        key_stride = tl.constexpr(1) if per_key == 1 else Integer(per_key, 64)
        query_stride_bits = 32 if per_query < 2**31 else 64  # A narrow factor saves registers.
        view = ScoreView(
            Pointer(tensor),
            None,
            Integer(per_sequence, 64, unit),
            Integer(per_head, 64, unit),
            Integer(per_query, query_stride_bits, unit) if queries > 1 else None,
            key_stride if keys > 1 else None,
            tl.constexpr(unit),
        )
        return self.tables.located_scores(view, tensor, unit)

    def row_outputs(self) -> RowOutputs:
        views = map(self.view, ("stats", "max", "sum_exp"))
        return RowOutputs._make(
            [*views, view_of(self.problem.sink), _bits(self.problem.scaling.amax_s)]
        )

    # Geometry

    def shape(self, *, transposed: bool = False) -> Shape:
        problem, band = self.problem, self.problem.band
        return Shape(
            problem.heads,
            problem.heads_per_k,
            problem.heads_per_v,
            self.tables.queries,
            self.tables.keys,
            int(band.bottom_right),
            Band(band.right, band.left) if transposed else Band(band.left, band.right),
            view_of(problem.block_mask, tile_columns=0),
            tl.constexpr(transposed),
        )

    def bare_shape(self) -> Shape:
        """For a pass that no mask affects, so that none compiles it again."""
        return self.shape()._replace(band=Band(None, None), block_mask=View())

    def jobs(self, tile_rows: int, *, of_keys: bool = False, heads: int | None = None) -> Jobs:
        """Tiles of queries or of keys, each of which walks the other side."""
        problem, heads = self.problem, heads or self.problem.heads
        side = problem.key_side if of_keys else problem.query_side
        # What a head's walk reads, for each row of its own: Q, dO and float32 dQ, or K and V.
        if of_keys:
            walked = (3 * problem.qk_dim + problem.v_dim) * problem.queries / problem.keys
        else:
            walked = (problem.qk_dim + problem.v_dim) * problem.keys / problem.queries
            walked /= problem.heads_per_k
        rows_per_group = int(_CACHE_BUDGET_BYTES / (walked * problem.q.torch_type.itemsize))
        order = Order(
            self.tables.keys if of_keys else self.tables.queries,
            problem.batch,
            heads,
            tl.constexpr(tile_rows),
            min(rows_per_group, 2**30) if problem.band.hides_keys else 0,
            int((problem.band.right is None) == of_keys),
        )
        tiles = problem.batch * cdiv(side.rows, tile_rows)
        if problem.has_variable_lengths:
            tiles = granules_at_most(side, problem) * (GRANULE.value // tile_rows)
        return Jobs(order, tiles * heads)

    # Options

    @functools.cached_property
    def modifiers(self) -> Modifiers:
        problem, alibi = self.problem, Alibi()
        if slopes := problem.alibi_slopes:
            strides = (Integer(stride, 64) for stride in slopes.effective_strides)
            alibi = Alibi(slopes=ScoreView(Pointer(slopes), None, *strides))
        elif problem.alibi:
            alibi = Alibi(standard_heads=1 << problem.heads.bit_length() - 1)
        return Modifiers(
            Scale(self.scale_argument, None, _scalars(problem.scaling.of_scores)),
            score_hook(problem.score_mod, problem, self.score_view),
            score_hook(getattr(problem, "score_mod_bprop", None), problem, self.score_view),
            self.score_view(problem.bias),
            alibi,
            tuple(map(self.score_view, problem.masks)),
            self._dropout(),
            OutputScaling(
                _scalars(problem.scaling.of_output),
                _bits(problem.scaling.amax_o),
                _scalars(problem.scaling.after_amax),
            ),
        )

    def forward_modifiers(self, *, folds_descales: bool = False) -> Modifiers:
        """With the scale folded into the exponential, if it can be."""
        problem, (scale, _, descales) = self.problem, self.modifiers.scale
        smallest, largest = _FOLDABLE_SCALES
        assert isinstance(problem, AttentionForward)
        if (
            not (problem.unfuse_fma or problem.modifies_scores)
            and (folds_descales or not descales)
            and isinstance(scale, float)
            and smallest <= scale <= largest
        ):
            return self.modifiers._replace(scale=Scale(None, scale, descales))
        return self.modifiers

    @property
    def scale_argument(self) -> Any:
        scale = self.problem.scale
        return scale if isinstance(scale, float) else HostScalar(scale.uid)

    def _dropout(self) -> Dropout:
        match given := self.problem.dropout:
            case MaskDropout():
                return Dropout(scalar_argument(given.scale), self.score_view(given.mask))
            case RandomDropout():
                seed, offset = map(scalar_argument, (given.seed, given.offset))
                return Dropout(given.scale, ScoreView(), seed, offset, given.threshold)
        return Dropout()
