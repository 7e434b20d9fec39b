"""Tile sizes for the Hopper kernels. Each list starts with the heuristic's choice."""

import attrs

from hipdnn_py.ir import layout
from hipdnn_py.ir.attention import Attention, AttentionBackward, AttentionForward
from hipdnn_py.ir.chain import Chain
from hipdnn_py.ir.sizes import is_tracing
from hipdnn_py.ir.values import FULL_ALIGNMENT, TensorSpec
from hipdnn_triton.attention.planning import QUERIES, has_packed_mask, is_all_fp8
from hipdnn_triton.attention.signatures import AttentionTiling, padded_width
from hipdnn_triton.common.support import suits_tma

ROWS = 128  # 64 for each of two consumer warpgroups.
_MAX_SPAN_WITH_LENGTHS = 2**33  # A sequence is found by a 32-bit count of 16-byte steps.
_SHARED_ELEMENTS = 224 * 2**10 // 2  # The 16-bit elements that fit beside the barriers.
# From these sizes on, a third consumer warpgroup gains more than its taller tiles waste.
_MANY_ROWS = 2**17
_LONG_SEQUENCE_IN_FP8 = 1024
# In 16 bits, a warpgroup also computes the tiles that a causal mask hides from its own rows.
_LONG_SEQUENCE, _LONG_CAUSAL_SEQUENCE = 1280, 4096
_KEYS_IN_TWO_TILES = 256
_WIDEST_ACCUMULATOR = 256
_MOST_GRADIENT_COLUMNS = 320  # Of dK and dV together.

Gradients = tuple[str, ...]
ALL_GRADIENTS = ("dq", "dk", "dv")


@attrs.frozen(kw_only=True)
class HopperTiling(AttentionTiling):
    """Here `stages` is the slots of the streamed K, or in the backward pass of the streamed Q."""

    v_stages: int  # The slots of the streamed V or dO.
    job_stages: int  # The slots of the stationary tiles. With two, the next work tile loads early.
    qk_depth: int  # The K of a product over the head dim: all of the width, or three quarters.
    v_depth: int

    @property
    def consumers(self) -> int:
        """The consumer warpgroups in a block."""
        return self.warps // 4

    @property
    def identifier(self) -> str:
        return f"{super().identifier}v{self.v_stages}j{self.job_stages}"


def launch_options(tiling: HopperTiling) -> dict[str, int]:
    """All warpgroups start with an equal share of an SM's registers, and then trade them."""
    warpgroups = tiling.consumers + 1
    return {"num_warps": 4, "maxnreg": 512 // warpgroups // 8 * 8}


def has_tma_strides(tensor: TensorSpec) -> bool:
    *outer_strides, last_stride = tensor.effective_strides
    item_bytes = tensor.torch_type.itemsize
    return last_stride == 1 and all(suits_tma(stride * item_bytes) for stride in outer_strides)


def is_in_reach(tensor: TensorSpec, problem: Attention) -> bool:
    return (
        not problem.has_variable_lengths
        or layout.span(tensor.dims, tensor.effective_strides) <= _MAX_SPAN_WITH_LENGTHS
    )


def _suits_tma(tensor: TensorSpec) -> bool:
    return tensor.alignment == FULL_ALIGNMENT and has_tma_strides(tensor)


def tiled_bias(problem: Attention) -> TensorSpec | None:
    """The bias, if TMA loads it."""
    bias = problem.bias
    if bias is None or problem.has_variable_lengths or is_all_fp8(problem):
        return None
    if max(_widths(problem)) > 128:  # Shared memory has no room.
        return None
    is_dense = _varies_by_score(bias) and bias.effective_strides[QUERIES] != 0
    return bias if is_dense and bias.torch_type.itemsize == 2 and _suits_tma(bias) else None


def can_store_by_tma(port: str, problem: Attention) -> bool:
    """TMA writes in whole steps of 16 bytes. Shared memory has no room for a tile in float32."""
    tensor = problem.tensors[port]
    has_whole_steps = tensor.dims[-1] % tensor.start_unit == 0
    is_narrow = tensor.torch_type.itemsize <= 2
    return has_whole_steps and is_narrow and _suits_tma(tensor) and is_in_reach(tensor, problem)


def stages_o(problem: AttentionForward, tiling: HopperTiling) -> bool:
    """Whether shared memory has room left for O, on its way to TMA."""
    operands = tiling.rows * tiling.job_stages * tiling.qk_width
    operands += tiling.columns * (
        tiling.stages * tiling.qk_width + tiling.v_stages * tiling.v_width
    )
    if is_all_fp8(problem):
        operands //= 2
    others = tiling.rows * tiling.v_width + _bias_elements(problem, tiling.columns)
    has_room = operands + others <= _SHARED_ELEMENTS
    return has_room and can_store_by_tma("o", problem)


def _bias_elements(problem: Attention, columns: int) -> int:
    return 2 * ROWS * columns if tiled_bias(problem) else 0


def _widths(problem: Attention) -> tuple[int, int]:
    return padded_width(problem.qk_dim, at_least=64), padded_width(problem.v_dim, at_least=64)


def _product_depth(head_dim: int, width: int) -> int:
    """Head dims such as 96 and 192 skip the quarter of their width that holds only zeros."""
    three_quarters = width * 3 // 4
    return three_quarters if 64 < head_dim <= three_quarters else width


def _with_most_stages(
    problem: Attention,
    *,
    qk_width: int,
    v_width: int,
    columns: int,
    stationary_width: int,
    other_elements: int = 0,
) -> HopperTiling:
    """Double-buffers all the tiles that shared memory has room for."""

    other_elements += _bias_elements(problem, columns)

    def fits(v_stages: int, job_stages: int) -> bool:
        stationary = job_stages * ROWS * stationary_width
        streamed = columns * (2 * qk_width + v_stages * v_width)
        return stationary + streamed + other_elements <= _SHARED_ELEMENTS

    v_stages, job_stages = next((one for one in ((2, 2), (2, 1)) if fits(*one)), (1, 1))
    return HopperTiling(
        tier="hopper",
        rows=ROWS,
        columns=columns,
        qk_width=qk_width,
        v_width=v_width,
        warps=8,
        stages=2,
        v_stages=v_stages,
        job_stages=job_stages,
        qk_depth=_product_depth(problem.qk_dim, qk_width),
        v_depth=_product_depth(problem.v_dim, v_width),
    )


def _varies_by_score(tensor: TensorSpec) -> bool:
    _, _, queries, keys = tensor.with_rank(4).dims
    return queries > 1 and keys > 1


def _mask_function(problem: Attention) -> Chain | None:
    """If the main kernels run it themselves."""
    return None if has_packed_mask(problem) else problem.mask_mod


def values_per_score(problem: Attention) -> int:
    """How many options give each score a value of its own. Each takes about a register a score."""
    tensors = [problem.bias] if problem.bias else []
    tensors += () if has_packed_mask(problem) else problem.masks
    lookups = 0
    for chain in filter(None, (problem.score_mod, _mask_function(problem))):
        tensors += [read.tensor for read in chain.reads_from_memory]
        axes = chain.axes_behind()[-len(chain.instructions) :]
        pairs = zip(chain.instructions, axes, strict=False)
        lookups += sum({-2, -1} <= varying for one, varying in pairs if one.table)
    return sum(map(_varies_by_score, tensors)) + lookups + (1 if problem.dropout else 0)


def _uses_only(problem: Attention, *options: str) -> bool:
    return set(problem.options) <= set(options)


def _suits_three_consumers(problem: AttentionForward) -> bool:
    """Taller tiles waste more at a sequence's end, at a mask's edge, and in the last wave."""
    rows = problem.batch * problem.heads * problem.queries
    if rows < _MANY_ROWS or problem.band.left is not None:
        return False
    length = min(problem.queries, problem.keys)
    if is_all_fp8(problem):
        return length >= _LONG_SEQUENCE_IN_FP8
    return length >= (_LONG_SEQUENCE if problem.band.right is None else _LONG_CAUSAL_SEQUENCE)


def _with_three_consumers(problem: AttentionForward, two: HopperTiling) -> list[HopperTiling]:
    """Where the softmax takes longer than the products, a third warpgroup fills its waits."""
    three = attrs.evolve(two, rows=192, warps=12, stages=4, v_stages=4, job_stages=2)
    return [three, two] if _suits_three_consumers(problem) else [two, three]


def _has_two_tiles(problem: AttentionForward) -> bool:
    """Whether the keys take two tiles of 128. Narrower tiles are then faster.

    A row's first tile needs an exact maximum, which is slow, and it would be half of the work.
    """
    return not is_tracing() and _KEYS_IN_TWO_TILES // 2 < problem.keys <= _KEYS_IN_TWO_TILES


def forward(problem: AttentionForward) -> list[HopperTiling]:
    qk_width, v_width = _widths(problem)
    v_width = min(v_width, _WIDEST_ACCUMULATOR)

    def tiling(columns: int) -> HopperTiling:
        return _with_most_stages(
            problem, qk_width=qk_width, v_width=v_width, columns=columns, stationary_width=qk_width
        )

    if is_all_fp8(problem):  # Its tiles take half the room, and half the time.
        two_consumers = attrs.evolve(tiling(128), stages=4, v_stages=4)
        if not _uses_only(problem, "scaled", "sink"):
            return [two_consumers]
        return _with_three_consumers(problem, two_consumers)
    if qk_width > _WIDEST_ACCUMULATOR:  # Q alone takes over half of the shared memory.
        return [tiling(32)]
    if max(qk_width, v_width) == 64 and _uses_only(problem, "sink"):  # It fits 160 registers.
        wide, narrow = _with_three_consumers(problem, tiling(128)), tiling(64)
        return [narrow, *wide] if _has_two_tiles(problem) else [*wide, narrow]
    has_registers_for_128 = max(qk_width, v_width) <= 128 and values_per_score(problem) <= 1
    return [tiling(128), tiling(64)] if has_registers_for_128 else [tiling(64)]


def _fits_dk_beside_dv(problem: AttentionBackward) -> bool:
    """Latent attention's head dims, 192 and 128, leave the registers room for a narrow S and dP."""
    qk_width, v_width = _widths(problem)
    columns = _product_depth(problem.qk_dim, qk_width) + _product_depth(problem.v_dim, v_width)
    return columns <= _MOST_GRADIENT_COLUMNS and is_plain(problem) and not _mask_function(problem)


def gradients_by_launch(problem: AttentionBackward) -> list[Gradients]:
    if max(_widths(problem)) > 128:  # The registers have no room for dQ beside the others.
        together: list[Gradients] = [("dk", "dv"), ("dq",)]
        return together if _fits_dk_beside_dv(problem) else [("dk",), ("dv",), ("dq",)]
    if problem.deterministic:  # One launch would sum dQ by atomics, in any order.
        return [("dk", "dv"), ("dq",)]
    return [ALL_GRADIENTS]


def backward_kernel_name(gradients: Gradients) -> str:
    return "bwd_" + "".join(gradients)


def is_plain(problem: Attention) -> bool:
    """Whether only the scale comes between a visible score and its logit, and nothing after P."""
    masks = ["blockmask", "maskmod", *["mask"] * has_packed_mask(problem)]
    return _uses_only(problem, "varlen", "sink", *masks)


def backward(problem: AttentionBackward, gradients: Gradients) -> list[HopperTiling]:
    qk_width, v_width = _widths(problem)
    accumulates_dq = gradients == ALL_GRADIENTS
    if accumulates_dq:
        qk_width = v_width = max(qk_width, v_width)

    def tiling(columns: int) -> HopperTiling:
        return _with_most_stages(
            problem,
            qk_width=qk_width,
            v_width=v_width,
            columns=columns,
            # dV needs no dP, and so no stationary V.
            stationary_width=qk_width if gradients == ("dv",) else qk_width + v_width,
            # Two slots for dS, and a square of dQ in float32 for each warpgroup.
            other_elements=2 * ROWS * columns + 2 * 2 * 64 * 64 if accumulates_dq else 0,
        )

    if max(qk_width, v_width) > 128 and len(gradients) > 1:  # See `_fits_dk_beside_dv`.
        return [tiling(32)]
    # S and dP of 128 columns fit the registers beside 128 columns of gradients, but no option does.
    gradient_columns = qk_width + v_width if len(gradients) > 1 else max(qk_width, v_width)
    has_registers_for_128 = (
        gradient_columns <= 128 and is_plain(problem) and not _mask_function(problem)
    )
    return [tiling(128), tiling(64)] if has_registers_for_128 else [tiling(64)]


def fp8_backward(problem: AttentionBackward) -> HopperTiling:
    """Each streamed tile comes in two types, which leaves no room for a second work tile."""
    width = max(_widths(problem))
    tiling = _with_most_stages(
        problem, qk_width=width, v_width=width, columns=64, stationary_width=2 * width
    )
    return attrs.evolve(tiling, v_stages=2, job_stages=1)
