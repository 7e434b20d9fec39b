"""Which problems the portable kernels take, and their launches."""

from collections.abc import Iterable
from typing import TypeVar

import triton.language as tl

from hipdnn_py.dispatch.engine import supported_if
from hipdnn_py.ir.attention import Attention, AttentionBackward, AttentionForward
from hipdnn_py.ir.layout import cdiv
from hipdnn_py.ir.sizes import Size, is_tracing
from hipdnn_triton.attention import planning
from hipdnn_triton.attention.backward.head_groups import HeadGroups
from hipdnn_triton.attention.backward.preparation import add_preparation
from hipdnn_triton.attention.backward.row_terms import RowTerms
from hipdnn_triton.attention.decode import launches as decode
from hipdnn_triton.attention.kernel_arguments import output_scaling
from hipdnn_triton.attention.portable import backward, forward, short, tilings
from hipdnn_triton.attention.portable.launches import portable_launch
from hipdnn_triton.attention.signatures import (
    AttentionSignature,
    AttentionTiling,
    attention_signature,
    padded_width,
)
from hipdnn_triton.attention.sorting import add_sorting
from hipdnn_triton.attention.step_builder import StepBuilder
from hipdnn_triton.common.engine import Planner
from hipdnn_triton.common.segment_table import ROW_BLOCK
from hipdnn_triton.common.support import check_is_hopper
from hipdnn_triton.runtime.launch import Launch, TritonStep

AttentionT = TypeVar("AttentionT", bound=Attention)

_MOST_KEYS_IF_SMALL, _MOST_WAVES_IF_SMALL = 384, 1.5
_NOT_IN_MID_TRAINING = "compiling it for one short batch would stall a training run"
_FOR_SHORT_SEQUENCES = "it is for short sequences of one length, in 16 bits"


class PortablePlanner(Planner[AttentionT, AttentionTiling]):
    most_candidates = 3  # Later tilings are only for GPUs with little shared memory.
    main_kernel: str

    def check(self) -> None:
        planning.check_limits(self.problem, self.target, tilings.MAX_HEAD_DIM)

    def signature(self) -> AttentionSignature:
        return attention_signature(self.main_kernel, self.problem)


class PortableForwardPlanner(PortablePlanner[AttentionForward]):
    main_kernel = "fwd"
    keeps_order = False  # With it, every query takes its keys in the same way.

    def tilings(self) -> Iterable[AttentionTiling]:
        return tilings.from_table(self.problem, self.target, tilings.FORWARD)

    def step(self, tiling: AttentionTiling) -> TritonStep:
        builder = StepBuilder(self.problem, self.target)
        add_sorting(builder)
        arguments = builder.arguments
        work_tiles = arguments.work_tiles(tiling.rows)
        launch = portable_launch(
            builder,
            forward.sdpa_forward_portable,
            self.main_kernel,
            tiling,
            work_tiles.at_most,
            o=arguments.view("o", tiling.v_width),
            row_outputs=arguments.row_outputs(),
            scheduler=work_tiles.scheduler,
            modifiers=arguments.forward_modifiers(),
            KEEPS_ORDER=tl.constexpr(self.keeps_order),
        )
        builder.add(launch)
        if not self.keeps_order:
            decode.add_for_short_sequences(builder)
        return builder.finish()


def _trains_on_padded_batches(problem: Attention) -> bool:
    """Whether it is self-attention with gradients, a varying length and one mask for all heads."""
    is_training = not isinstance(problem, AttentionForward) or problem.stats is not None
    masks = filter(None, (*problem.masks, problem.bias))
    return (
        is_training
        and isinstance(problem.queries, Size)
        and any(mask.with_rank(4).dims[1] == 1 for mask in masks)
        and problem.queries == problem.keys
    )


def _check_is_short(problem: Attention) -> None:
    supported_if(not _trains_on_padded_batches(problem), _NOT_IN_MID_TRAINING)
    supported_if(tilings.is_short(problem), _FOR_SHORT_SEQUENCES)


class ShortForwardPlanner(PortableForwardPlanner):
    """The usual tiles would be mostly empty, and Hopper's too."""

    def check(self) -> None:
        super().check()
        _check_is_short(self.problem)

    def tilings(self) -> Iterable[AttentionTiling]:
        return tilings.from_table(self.problem, self.target, tilings.SHORT)


class SmallForwardPlanner(PortableForwardPlanner):
    """For a problem of some microseconds, of which the Hopper kernel's start would take a fifth."""

    def check(self) -> None:
        super().check()
        check_is_hopper(self.target)
        problem = self.problem
        supported_if(not is_tracing(), "it gains too little to be compiled for a range of sizes")
        work_tiles = problem.batch * problem.heads * cdiv(problem.queries, ROW_BLOCK.value)
        head_dim = max(problem.qk_dim, problem.v_dim)
        # With wide heads, the Hopper kernel makes up for its start in a third of the keys.
        most_keys = _MOST_KEYS_IF_SMALL if head_dim <= 128 else _MOST_KEYS_IF_SMALL // 3
        supported_if(
            problem.keys <= most_keys
            and work_tiles <= _MOST_WAVES_IF_SMALL * self.target.sm_count
            and head_dim <= max(tilings.SMALL.usual)
            and all(one.torch_type.itemsize == 2 for one in problem.operands.values())
            and not problem.options,
            "it is for a few short sequences in 16 bits, with no option but bounds",
        )

    def tilings(self) -> Iterable[AttentionTiling]:
        return tilings.from_table(self.problem, self.target, tilings.SMALL)


class DecodePlanner(PortablePlanner[AttentionForward]):
    main_kernel = "decode"

    def check(self) -> None:
        super().check()
        supported_if("blockmask" not in self.problem.options, "it takes no block mask")
        supported_if(not _trains_on_padded_batches(self.problem), _NOT_IN_MID_TRAINING)
        most = decode.most_queries(self.problem)
        supported_if(self.problem.queries <= most, f"it is for up to {most} queries in a sequence")
        supported_if(
            self.problem.queries <= tilings.SMALLEST_TILE or not tilings.is_short(self.problem),
            "so few keys leave it nothing to split",
        )

    def tilings(self) -> Iterable[AttentionTiling]:
        return decode.decode_tilings(self.problem, self.target, self.problem.queries)

    def step(self, tiling: AttentionTiling) -> TritonStep:
        builder = StepBuilder(self.problem, self.target)
        builder.checks_run_beside = decode.can_run_beside_checks(self.problem)
        decode.add_launches(builder, self.problem.queries, [tiling])
        return builder.finish()


class PortableBackwardPlanner(PortablePlanner[AttentionBackward]):
    main_kernel = "bwd_dkdv"

    def tilings(self) -> Iterable[AttentionTiling]:
        return tilings.from_table(self.problem, self.target, tilings.DKDV)

    def step(self, tiling: AttentionTiling) -> TritonStep:
        builder = StepBuilder(self.problem, self.target)
        width = padded_width(self.problem.v_dim, at_least=tilings.SMALLEST_TILE)
        terms = add_preparation(builder, self.problem, width)
        groups = HeadGroups(builder)
        builder.add_first_that_fits(
            _dq_launch(builder, terms, dq_tiling)
            for dq_tiling in tilings.from_table(self.problem, self.target, tilings.DQ)
        )
        builder.add(_dkdv_launch(builder, terms, groups, tiling))
        groups.add_final_sums()
        return builder.finish()


class ShortBackwardPlanner(PortablePlanner[AttentionBackward]):
    main_kernel = "bwd_short"

    def check(self) -> None:
        super().check()
        problem = self.problem
        _check_is_short(problem)
        supported_if(problem.heads_per_k == problem.heads_per_v == 1, "it shares no heads")
        supported_if("scaled" not in problem.options, "it takes none of FP8's factors")
        supported_if(max(tilings.widths(problem)) <= 256, "it takes head dims up to 256")

    def tilings(self) -> list[AttentionTiling]:
        return [tilings.short_backward(self.problem, self.target)]

    def step(self, tiling: AttentionTiling) -> TritonStep:
        builder = StepBuilder(self.problem, self.target)
        arguments = builder.arguments
        terms = add_preparation(builder, self.problem, tilings.widths(self.problem)[1])
        qk_parts = cdiv(self.problem.qk_dim, tiling.qk_width)
        v_parts = cdiv(self.problem.v_dim, tiling.v_width)
        launch = portable_launch(
            builder,
            short.sdpa_backward_short,
            self.main_kernel,
            tiling,
            self.problem.batch * self.problem.heads * max(qk_parts, v_parts),
            terms=terms,
            dq=arguments.view("dq", tiling.qk_width),
            dk=arguments.view("dk", tiling.qk_width),
            dv=arguments.view("dv", tiling.v_width),
            KEY_TILES=tl.constexpr(1 if self.problem.keys <= tiling.columns else 2),
            QK_PARTS=tl.constexpr(qk_parts),
            V_PARTS=tl.constexpr(v_parts),
        )
        builder.add(launch)
        return builder.finish()


def _dq_launch(builder: StepBuilder, terms: RowTerms, tiling: AttentionTiling) -> Launch:
    work_tiles = builder.arguments.work_tiles(tiling.rows)
    return portable_launch(
        builder,
        backward.sdpa_backward_dq_portable,
        "bwd_dq",
        tiling,
        work_tiles.at_most,
        terms=terms,
        dq=builder.arguments.view("dq", tiling.qk_width),
        dq_scaling=output_scaling(builder.problem.scaling.dq),
        scheduler=work_tiles.scheduler,
    )


def _dkdv_launch(
    builder: StepBuilder, terms: RowTerms, groups: HeadGroups, tiling: AttentionTiling
) -> Launch:
    work_tiles = builder.arguments.work_tiles(tiling.rows, of_keys=True, heads=groups.count)
    return portable_launch(
        builder,
        backward.sdpa_backward_dkdv_portable,
        "bwd_dkdv",
        tiling,
        work_tiles.at_most,
        terms=terms,
        dk=groups.destination("dk", tiling.qk_width),
        dv=groups.destination("dv", tiling.v_width),
        dk_scaling=groups.scaling("dk"),
        dv_scaling=groups.scaling("dv"),
        shape=builder.arguments.shape(transposed=True),
        scheduler=work_tiles.scheduler,
        heads_per_block=groups.heads_per_block,
    )
