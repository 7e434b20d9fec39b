"""Tile sizes for the Hopper kernels. Each list starts with the heuristic's choice."""

import attrs

from hipdnn_py.ir.attention import Attention, AttentionBackward, AttentionForward
from hipdnn_py.ir.values import TensorSpec
from hipdnn_triton.attention.keys import Tiling, padded_width
from hipdnn_triton.attention.planning import is_all_fp8

ROWS = 128
_TILE_BUDGET = 224 * 2**10 // 2  # The 16-bit elements that fit shared memory beside the barriers.
_LONG_WALK, _MANY_ROWS = 1024, 2**17

Gradients = tuple[str, ...]
ALL_AT_ONCE = ("dq", "dk", "dv")


@attrs.frozen
class HopperTiling(Tiling):
    """`stages` is for the walked Q or K, `v_stages` for dO or V, `job_stages` for the own rows."""

    v_stages: int
    job_stages: int
    qk_depth: int  # How much of the width a product over the head dim covers.
    v_depth: int

    @property
    def groups(self) -> int:
        """Math warpgroups in a block."""
        return self.warps // 4

    @property
    def identifier(self) -> str:
        return f"{super().identifier}v{self.v_stages}j{self.job_stages}"


def _widths(problem: Attention) -> tuple[int, int]:
    return padded_width(problem.qk_dim, at_least=64), padded_width(problem.v_dim, at_least=64)


def _tiling(
    problem: Attention, widths: tuple[int, int], columns: int, own_width: int, other: int = 0
) -> HopperTiling:
    """Double-buffers all that fits beside `other` elements. The own rows are `own_width` wide."""
    qk_width, v_width = widths
    v_stages, job_stages = next(
        (v_stages, job_stages)
        for v_stages, job_stages in ((2, 2), (2, 1), (1, 1))
        if job_stages * ROWS * own_width + columns * (2 * qk_width + v_stages * v_width) + other
        <= _TILE_BUDGET
    )
    qk_depth, v_depth = (
        width * 3 // 4 if 64 < dim <= width * 3 // 4 else width
        for dim, width in ((problem.qk_dim, qk_width), (problem.v_dim, v_width))
    )
    return HopperTiling(
        "hopper", ROWS, columns, *widths, 8, 2, v_stages, job_stages, qk_depth, v_depth
    )


def _varies_by_score(option: object) -> bool:
    if isinstance(option, TensorSpec):
        return min(option.with_rank(4).dims[2:]) > 1
    return option is not None


def values_per_score(problem: Attention) -> int:
    """Each holds about a register."""
    score_tensors = problem.score_mod.inputs if problem.score_mod else ()
    per_score = [problem.bias, problem.dropout, *problem.masks, *score_tensors]
    return sum(map(_varies_by_score, per_score))


def _pays_to_be_tall(problem: Attention) -> bool:
    """Taller tiles waste more at a window's edge, and in the last wave."""
    rows = problem.batch * problem.heads * problem.queries
    is_long = min(problem.queries, problem.keys) >= _LONG_WALK and problem.band.left is None
    return is_long and rows >= _MANY_ROWS


def forward(problem: AttentionForward) -> list[HopperTiling]:
    widths = _widths(problem)
    if is_all_fp8(problem):  # Its tiles take half the room, and half the time.
        usual = attrs.evolve(_tiling(problem, widths, 128, widths[0]), stages=4, v_stages=4)
        if {*problem.options} - {"scaled", "sink"}:
            return [usual]
        tall = attrs.evolve(usual, rows=192, warps=12)
        return [tall, usual] if _pays_to_be_tall(problem) else [usual, tall]
    has_room = max(widths) <= 128 and values_per_score(problem) <= 1
    return [_tiling(problem, widths, columns, widths[0]) for columns in (128, 64)[not has_room :]]


def gradients_by_launch(problem: AttentionBackward) -> list[Gradients]:
    if max(_widths(problem)) > 128:  # The registers hold only one gradient.
        return [("dk",), ("dv",), ("dq",)]
    return [("dk", "dv"), ("dq",)] if problem.deterministic else [ALL_AT_ONCE]


def is_plain(problem: Attention) -> bool:
    return not {*problem.options} - {"varlen", "blockmask", "sink"}


def backward(problem: AttentionBackward, gradients: Gradients) -> list[HopperTiling]:
    widths, sums_dq = _widths(problem), gradients == ALL_AT_ONCE
    widths = (max(widths), max(widths)) if sums_dq else widths
    # Two products of 128 columns fit the registers beside 128 of gradients, but no option does.
    held = sum(widths) if len(gradients) > 1 else max(widths)
    has_room = held <= 128 and is_plain(problem)
    own_width = widths[0] if gradients == ("dv",) else sum(widths)
    return [
        _tiling(problem, widths, columns, own_width, 2 * ROWS * columns * sums_dq)
        for columns in (128, 64)[not has_room :]
    ]
