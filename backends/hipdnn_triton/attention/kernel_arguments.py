"""A problem as the records that the kernels take. Both tiers use it."""

import functools
from collections.abc import Iterable
from typing import NamedTuple

import attrs
import triton.language as tl

from hipdnn_py.dispatch.target import Target
from hipdnn_py.dtypes import FP8_TYPES, OCP_FP8_TYPES, DataType
from hipdnn_py.ir.attention import (
    Attention,
    AttentionBackward,
    AttentionForward,
    MaskDropout,
    RandomDropout,
    ResultScaling,
)
from hipdnn_py.ir.layout import cdiv
from hipdnn_py.ir.sizes import Size, is_tracing, minimum
from hipdnn_py.ir.values import TensorSpec
from hipdnn_triton.attention.dropout import Dropout
from hipdnn_triton.attention.geometry import BandBounds, ProblemShape
from hipdnn_triton.attention.modifiers import Alibi, Modifiers
from hipdnn_triton.attention.planning import bias_is_mask, most_row_blocks
from hipdnn_triton.attention.scaling import OutputScaling
from hipdnn_triton.attention.score_tensors import ScoreView
from hipdnn_triton.attention.sequences.pages import PageTable
from hipdnn_triton.attention.sequences.tables import SequenceTables, strided_vector
from hipdnn_triton.attention.softmax import RowOutputs, Scale
from hipdnn_triton.codegen.score_hooks import score_hook
from hipdnn_triton.common.segment_scheduler import SegmentScheduler
from hipdnn_triton.common.segment_table import ROW_BLOCK
from hipdnn_triton.common.support import has_fp8_types
from hipdnn_triton.common.views import View, fp8_view_of, view_of
from hipdnn_triton.runtime.arguments import (
    Argument,
    Capacity,
    HostScalar,
    Integer,
    Pointer,
    Scratch,
    scalar_argument,
)

# What the heads in flight may keep in the L2 cache: about half of a data-centre GPU's.
_CACHE_BUDGET_BYTES = 24 * 2**20
# A scale outside this range could leave float32's once it is folded into an exponent.
_SMALLEST_LATE_SCALE = 2.0**-60
_LARGEST_LATE_SCALE = 2.0**60


class WorkTiles(NamedTuple):
    scheduler: SegmentScheduler
    at_most: int  # With variable lengths, only the device knows how many there are.

    @property
    def in_plain_order(self) -> SegmentScheduler:
        """Head after head, for a kernel whose work tiles all cost the same."""
        return self.scheduler._replace(rows_per_group=0, segments_are_inner=None)


def amax_pointer(amax: TensorSpec | None) -> Pointer | None:
    """Kernels take the maximum of a float's bits, as an integer."""
    return Pointer(attrs.evolve(amax, data_type=DataType.INT32)) if amax else None


def output_scaling(scaling: ResultScaling) -> OutputScaling:
    return OutputScaling(
        before_amax=scalars(scaling.before_amax),
        amax=amax_pointer(scaling.amax),
        after_amax=scalars(scaling.after_amax),
    )


def slopes_view(slopes: TensorSpec | None) -> ScoreView:
    if slopes is None:
        return ScoreView()
    batch_stride, head_stride = (Integer(stride, 64) for stride in slopes.effective_strides)
    return ScoreView(base=Pointer(slopes), batch_stride=batch_stride, head_stride=head_stride)


def scalars(tensors: Iterable[TensorSpec]) -> tuple[Argument, ...]:
    return tuple(map(scalar_argument, tensors))


class KernelArguments:
    def __init__(self, problem: Attention, target: Target, scratch: Scratch) -> None:
        self._problem = problem
        self._target = target
        self.tables = SequenceTables(problem, scratch)
        # Those of the problem, until `sorting.py` puts its own in their place.
        self.block_mask = view_of(problem.block_mask, tile_columns=0)
        self.full_block_mask = view_of(problem.full_block_mask, tile_columns=0)
        self.packed_masks: dict[bool, View] = {}  # By whether each is transposed.

    # Tensors

    def view(self, port: str, tile_columns: int = 1) -> View:
        """A kernel whose tiles have as many columns as the tensor needs no mask for them."""
        view, tensor = self.view_by_strides(port, tile_columns), self._problem.tensors.get(port)
        if tensor is None or port in self._problem.page_tables:
            return view
        return self.tables.located(view, tensor, holds_queries=port in self._problem.query_tensors)

    def view_by_strides(self, port: str, tile_columns: int) -> View:
        """With no table of where each sequence starts."""
        tensor = self._problem.tensors.get(port)
        if tensor is None:
            return View()
        is_native = tensor.data_type in OCP_FP8_TYPES and has_fp8_types(self._target)
        if tensor.data_type in FP8_TYPES and not is_native:
            return fp8_view_of(tensor, tile_columns)
        return view_of(tensor, tile_columns)

    def page_table(self, port: str) -> PageTable:
        tensor = self._problem.page_tables.get(port)
        if tensor is None:
            return PageTable()
        pages, _, page_size, _ = self._problem.tensors[port].dims
        batch_stride, head_stride, row_stride, _ = tensor.effective_strides
        if tensor.ragged_offset:
            batch_stride = tensor.ragged_multiplier
        return PageTable(
            entries=View(
                base=Pointer(tensor),
                batch_stride=Integer(batch_stride, 64),
                head_stride=Integer(head_stride, 64),
                row_stride=Integer(row_stride, 64),
            ),
            last_page=pages - 1,
            page_size=tl.constexpr(page_size),
            offsets=strided_vector(tensor.ragged_offset),
            capacity=Capacity(tensor.uid) if tensor.ragged_offset else None,
        )

    def score_view(self, tensor: TensorSpec | None, unit: int = 0) -> ScoreView:
        """With a `unit`, the caller knows that the keys and the strides are multiples of that."""
        if tensor is None:
            return ScoreView()
        _, _, queries, keys = tensor.dims
        unit = unit or self._score_unit(tensor)
        batch_stride, head_stride, query_stride, key_stride = tensor.effective_strides
        query_stride_bits = 32 if query_stride < 2**31 else 64  # A narrow factor saves registers.
        per_key = tl.constexpr(1) if key_stride == 1 else Integer(key_stride, 64)
        view = ScoreView(
            base=Pointer(tensor),
            batch_stride=Integer(batch_stride, 64, unit),
            head_stride=Integer(head_stride, 64, unit),
            query_stride=Integer(query_stride, query_stride_bits, unit) if queries > 1 else None,
            key_stride=per_key if keys > 1 else None,
            key_run=tl.constexpr(unit),
        )
        return self.tables.located_scores(view, tensor, unit)

    def _score_unit(self, tensor: TensorSpec) -> int:
        """A padding mask's length changes at every step, and must not compile a second kernel.

        Wide loads gain it little, since only partial blocks read it, or it has one row.
        """
        _, _, queries, keys = tensor.dims
        if self._problem.packed_axes(tensor)[1]:
            return 1
        if isinstance(keys, Size) and (tensor in self._problem.masks or queries == 1):
            return 1
        return 1 if keys % tensor.start_unit else tensor.start_unit

    def row_outputs(self) -> RowOutputs:
        return RowOutputs(
            stats=self.view("stats"),
            max=self.view("max"),
            sum_exp=self.view("sum_exp"),
            sink=view_of(self._problem.sink),
            amax_s=amax_pointer(self._problem.scaling.amax_s),
        )

    # Geometry

    def shape(self, *, transposed: bool = False, with_packed_mask: bool = False) -> ProblemShape:
        problem = self._problem
        left, right = problem.band.left, problem.band.right
        if transposed:
            left, right = right, left
        return ProblemShape(
            heads=problem.heads,
            heads_per_k=problem.heads_per_k,
            heads_per_v=problem.heads_per_v,
            queries=self.tables.queries,
            keys=self.tables.keys,
            bottom_right=int(problem.band.bottom_right),
            band=BandBounds(left=left, right=right),
            block_mask=self.block_mask,
            full_block_mask=self.full_block_mask,
            packed_mask=self.packed_masks[transposed] if with_packed_mask else View(),
            transposed=tl.constexpr(transposed),
        )

    def unmasked_shape(self) -> ProblemShape:
        """For a kernel that no mask affects, so that no mask compiles it again."""
        return self.shape()._replace(band=BandBounds(), block_mask=View(), full_block_mask=View())

    def work_tiles(
        self, tile_rows: int, *, of_keys: bool = False, heads: int | None = None
    ) -> WorkTiles:
        """Tiles of queries, which loop over the keys, or else the other way round."""
        problem = self._problem
        heads = heads or problem.heads
        # Under a causal mask the last queries see the most keys, and the first keys most queries.
        # Most dense masks and mask functions that hide whole blocks are causal too.
        has_block_mask = self.block_mask.base is not None
        is_causal = problem.band.right is not None or has_block_mask
        is_uneven = problem.band.hides_keys or has_block_mask
        scheduler = SegmentScheduler(
            table=self.tables.keys if of_keys else self.tables.queries,
            segments=problem.batch,
            heads=heads,
            tile_rows=tl.constexpr(tile_rows),
            rows_per_group=self._rows_per_group(of_keys) if is_uneven else 0,
            last_tile_first=int(not is_causal if of_keys else is_causal),
            segments_are_inner=tl.constexpr(True) if self._shares_large_bias() else None,
        )
        side = problem.key_side if of_keys else problem.query_side
        row_tiles = problem.batch * cdiv(side.rows, tile_rows)
        if problem.has_variable_lengths:
            row_tiles = most_row_blocks(side, problem) * (ROW_BLOCK.value // tile_rows)
        return WorkTiles(scheduler=scheduler, at_most=row_tiles * heads)

    def _shares_large_bias(self) -> bool:
        """The sequences then take a head's bias together, so that it comes from memory once."""
        bias = self._problem.bias
        if bias is None or self._problem.has_variable_lengths or is_tracing():
            return False
        batch_stride, head_stride, _, _ = bias.effective_strides
        return batch_stride == 0 and head_stride != 0 and bias.span_bytes > _CACHE_BUDGET_BYTES

    def _rows_per_group(self, of_keys: bool) -> int:
        """How many rows' worth of heads can share the L2 cache."""
        problem = self._problem
        if of_keys:  # The loop reads Q and dO, and adds to dQ, which is twice as wide.
            streamed, rows = (3 * problem.qk_dim + problem.v_dim) * problem.queries, problem.keys
        else:  # The loop reads K and V.
            streamed = (problem.qk_dim + problem.v_dim) * problem.keys
            rows = problem.queries * problem.heads_per_k
        streamed_bytes = streamed * problem.q.torch_type.itemsize
        return minimum(_CACHE_BUDGET_BYTES * rows // streamed_bytes, 2**30)

    # Options

    @property
    def scale(self) -> float | HostScalar:
        scale = self._problem.scale
        return scale if isinstance(scale, float) else HostScalar(scale.uid)

    @functools.cached_property
    def modifiers(self) -> Modifiers:
        """With the scale applied early."""
        problem = self._problem
        bprop = problem.score_mod_bprop if isinstance(problem, AttentionBackward) else None
        return Modifiers(
            scale=Scale(early=self.scale, descales=scalars(problem.scaling.of_scores)),
            score_mod=score_hook(problem.score_mod, problem, self.score_view),
            score_mod_bprop=score_hook(bprop, problem, self.score_view),
            bias=self.score_view(problem.bias),
            bias_is_mask=tl.constexpr(bias_is_mask(problem)),
            alibi=self._alibi(),
            mask_mod=score_hook(problem.mask_mod, problem, self.score_view),
            masks=tuple(map(self.score_view, problem.masks)),
            dropout=self._dropout(),
            output=output_scaling(problem.scaling.o),
            amax_ds=amax_pointer(problem.scaling.amax_ds),
        )

    def forward_modifiers(self, *, allows_late_descales: bool = False) -> Modifiers:
        """With the scale applied late, if it can be."""
        problem, scale = self._problem, self.scale
        descales = self.modifiers.scale.descales
        assert isinstance(problem, AttentionForward)
        if (
            not (problem.unfuse_fma or problem.score_mod or problem.bias or problem.alibi)
            and (allows_late_descales or not descales)
            and isinstance(scale, float)
            and _SMALLEST_LATE_SCALE <= scale <= _LARGEST_LATE_SCALE
        ):
            return self.modifiers._replace(scale=Scale(late=scale, descales=descales))
        return self.modifiers

    def _alibi(self) -> Alibi:
        problem = self._problem
        if problem.alibi_slopes:
            return Alibi(slopes=slopes_view(problem.alibi_slopes))
        if problem.alibi:
            return Alibi(standard_heads=2 ** (problem.heads.bit_length() - 1))
        return Alibi()

    def _dropout(self) -> Dropout:
        match given := self._problem.dropout:
            case MaskDropout():
                return Dropout(scale=scalar_argument(given.scale), mask=self.score_view(given.mask))
            case RandomDropout():
                return Dropout(
                    scale=given.scale,
                    seed=scalar_argument(given.seed),
                    offset=scalar_argument(given.offset),
                    threshold=given.threshold,
                )
        return Dropout()
