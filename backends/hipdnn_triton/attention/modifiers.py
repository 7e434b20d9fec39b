"""From the scores to the logits, through every option, and back again for the gradient."""

from typing import NamedTuple

import triton
import triton.language as tl

from hipdnn_triton.attention import dropout, softmax
from hipdnn_triton.attention.dropout import Dropout
from hipdnn_triton.attention.geometry import ScoreIndices
from hipdnn_triton.attention.scaling import OutputScaling, multiply_all
from hipdnn_triton.attention.score_tensors import ScoreView, load_scores, score_pointers
from hipdnn_triton.attention.softmax import INFINITY, Scale
from hipdnn_triton.codegen.writer import Hook
from hipdnn_triton.common.field_types import Address, Constant, Scalar, Tile
from hipdnn_triton.common.views import head_pointer

# In a 64-column accumulator of an MMA, each register has these bits of its column as constants.
_CONSTANT_COLUMN_BITS = tl.constexpr(0b111001)


class Alibi(NamedTuple):
    slopes: ScoreView = ScoreView()  # The user's.
    # For the standard slopes instead: the largest power of two that the count of heads reaches.
    standard_heads: Scalar = None


class Modifiers(NamedTuple):
    """Every option that changes a value. An absent one leaves no instructions."""

    scale: Scale
    score_mod: Hook  # Its generated function gives a result and that result's derivative.
    score_mod_bprop: Hook
    bias: ScoreView
    bias_is_mask: Constant  # Then it is 0 throughout each full block.
    alibi: Alibi
    mask_mod: Hook  # It gives -inf in place of a hidden logit.
    masks: tuple[ScoreView, ...]
    dropout: Dropout
    output: OutputScaling
    amax_ds: Address

    def without_masks(self) -> "Modifiers":
        """For a kernel that reads a packed mask in their place."""
        return self._replace(masks=(), mask_mod=Hook())


class HeadState(NamedTuple):
    """What is computed once for a head, and serves all its tiles."""

    alibi_slope: Scalar
    dropout_stream: tuple[Scalar, Scalar, Scalar]
    descale: Scalar


@triton.jit
def head_state(modifiers: Modifiers, batch: Scalar, head: Scalar) -> HeadState:
    alibi_slope = 0.0
    if modifiers.alibi.slopes.base is not None:
        alibi_slope = tl.load(head_pointer(modifiers.alibi.slopes, batch, head)).to(tl.float32)
    elif modifiers.alibi.standard_heads is not None:
        # The first n heads step evenly to 2^-8. The others take the half steps between them.
        n = modifiers.alibi.standard_heads
        half_steps = tl.where(head < n, 2 * head + 2, 2 * (head - n) + 1)
        alibi_slope = tl.exp2(-4.0 * half_steps / n)
    return HeadState(
        alibi_slope=alibi_slope,
        dropout_stream=dropout.head_stream(modifiers.dropout, batch, head),
        descale=multiply_all(modifiers.scale.descales),
    )


@triton.jit
def output_factor(modifiers: Modifiers) -> Scalar:
    """What all of O is multiplied by, before its amax is taken."""
    return dropout.keep_scale(modifiers.dropout) * multiply_all(modifiers.output.before_amax)


@triton.jit
def load_bias(modifiers: Modifiers, indices: ScoreIndices, is_full: Scalar) -> Tile:
    """Apart from `modified_scores`, so that a kernel can have it on its way during a product."""
    if modifiers.bias_is_mask:
        pointers, inside = score_pointers(modifiers.bias, indices)
        return tl.load(pointers, inside & ~is_full, 0)
    elif modifiers.bias.base is not None:
        return load_scores(modifiers.bias, indices)
    else:
        return tl.cast(0.0, tl.float32)


@triton.jit
def distances_from_diagonal(indices: ScoreIndices) -> Tile:
    """Converting an integer is slow, so the constant bits are left for the compiler to convert."""
    constant = indices.keys & _CONSTANT_COLUMN_BITS if indices.keys.shape[0] == 1 else 0
    rest = indices.queries + indices.diagonal - (indices.keys ^ constant)
    return rest.to(tl.float32) - tl.cast(constant, tl.float32)


@triton.jit
def masked(logits: Tile, mask_mod: Hook, masks: tl.tuple, indices: ScoreIndices) -> Tile:
    if mask_mod.function is not None:
        logits = mask_mod.function(logits, indices, mask_mod.inputs)[0]
    for index in tl.static_range(tl.constexpr(masks.__len__())):
        logits = tl.where(load_scores(masks[index], indices), logits, -INFINITY)
    return logits


@triton.jit
def modified_scores(
    scores: Tile,
    bias: Tile,
    modifiers: Modifiers,
    state: HeadState,
    indices: ScoreIndices,
    is_full: Scalar,
) -> tl.tuple:
    """The logits, but for a late scale and the band's mask, and the score modifier's derivative."""
    derivative = 1.0
    if modifiers.bias.base is not None and modifiers.score_mod.function is None:
        logits = tl.fma(scores, modifiers.scale.early * state.descale, bias.to(tl.float32))
    else:
        logits = softmax.scaled_early(scores, modifiers.scale, state.descale)
    if modifiers.score_mod.function is not None:
        logits, derivative = modifiers.score_mod.function(
            logits, indices, modifiers.score_mod.inputs
        )
        if modifiers.bias.base is not None:
            logits += bias.to(tl.float32)
    if modifiers.alibi.slopes.base is not None or modifiers.alibi.standard_heads is not None:
        logits = tl.fma(tl.abs(distances_from_diagonal(indices)), -state.alibi_slope, logits)
    # Transposed scores leave no registers for a branch around loads, so there those are predicated.
    IS_TRANSPOSED: tl.constexpr = indices.keys.shape[0] > 1
    if not is_full:
        logits = masked(
            logits, modifiers.mask_mod, () if IS_TRANSPOSED else modifiers.masks, indices
        )
    if IS_TRANSPOSED:
        for index in tl.static_range(tl.constexpr(modifiers.masks.__len__())):
            pointers, inside = score_pointers(modifiers.masks[index], indices)
            logits = tl.where(tl.load(pointers, inside & ~is_full, is_full), logits, -INFINITY)
    return logits, derivative


@triton.jit
def score_gradients(
    scores: Tile,
    dp: Tile,
    stats: Tile,
    residuals: Tile,
    delta: Tile,
    modifiers: Modifiers,
    state: HeadState,
    indices: ScoreIndices,
    is_full: Scalar,
    bias: Tile = None,
) -> tl.tuple:
    """P after dropout, the gradient of the logits, and dS.

    None has the band's mask yet. P lacks dropout's scale, and dS the attention scale.
    """
    if bias is None:
        bias = load_bias(modifiers, indices, is_full)
    logits, derivative = modified_scores(scores, bias, modifiers, state, indices, is_full)
    p = softmax.recomputed_p(logits, stats, residuals)
    kept_p = dropout.dropped(p, modifiers.dropout, state.dropout_stream, indices)
    if modifiers.dropout.scale is not None:
        dlogits = kept_p * dp * dropout.keep_scale(modifiers.dropout) - p * delta
    else:
        dlogits = p * (dp - delta)

    # A hidden score has no gradient, even where the modifier's derivative is not finite.
    ds = dlogits
    if modifiers.score_mod_bprop.function is not None:
        ds, _ = modifiers.score_mod_bprop.function(ds, indices, modifiers.score_mod_bprop.inputs)
        ds = tl.where(logits == -INFINITY, 0.0, ds)
    elif modifiers.score_mod.function is not None:
        ds = tl.where(logits == -INFINITY, 0.0, ds * derivative)
    return kept_p, dlogits, ds
