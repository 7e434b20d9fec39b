"""From Q K^T to what enters the softmax, and back again for the gradient."""

from typing import Any, NamedTuple

import triton
import triton.language as tl

from hipdnn_triton.attention import dropout, softmax
from hipdnn_triton.attention.dropout import Dropout
from hipdnn_triton.attention.geometry import Tile
from hipdnn_triton.attention.scaling import OutputScaling, product_of
from hipdnn_triton.attention.score_tensors import ScoreView, load_scores
from hipdnn_triton.attention.softmax import INFINITY, Scale
from hipdnn_triton.codegen.writer import Hook
from hipdnn_triton.common.views import head_pointer


class Alibi(NamedTuple):
    slopes: ScoreView = ScoreView()
    # For the standard slopes: the largest power of two that the head count reaches.
    standard_heads: Any = None


class Modifiers(NamedTuple):
    scale: Scale
    score_mod: Hook  # Each `function(values, tile, inputs)` gives a result and its derivative.
    score_mod_bprop: Hook
    bias: ScoreView
    alibi: Alibi
    masks: tuple[ScoreView, ...]
    dropout: Dropout
    output: OutputScaling


class HeadState(NamedTuple):
    """What all tiles of one head share."""

    alibi_slope: Any
    dropout_stream: Any
    descale: Any


@triton.jit
def head_state(modifiers: Modifiers, batch: tl.tensor, head: tl.tensor) -> HeadState:
    slope = 0.0
    if modifiers.alibi.slopes.base is not None:
        slope = tl.load(head_pointer(modifiers.alibi.slopes, batch, head)).to(tl.float32)
    elif modifiers.alibi.standard_heads is not None:
        power = modifiers.alibi.standard_heads
        half_steps = tl.where(head < power, 2 * head + 2, 2 * (head - power) + 1)
        slope = tl.exp2(-4.0 * half_steps / power)
    stream = dropout.stream_of(modifiers.dropout, batch, head)
    return HeadState(slope, stream, product_of(modifiers.scale.descales))


@triton.jit
def output_factor(modifiers: Modifiers) -> tl.tensor:
    """What all of O is multiplied by, before its amax is taken."""
    return dropout.scale_of(modifiers.dropout) * product_of(modifiers.output.before_amax)


@triton.jit
def load_bias(modifiers: Modifiers, tile: Tile) -> tl.tensor:
    """Apart from `logits_of`, so that a kernel can have it on its way during a product."""
    if modifiers.bias.base is not None:
        return load_scores(modifiers.bias, tile)
    else:
        return tl.cast(0.0, tl.float32)


@triton.jit
def _distances(tile: Tile) -> tl.tensor:
    """In an MMA layout some bits of a column are constants, so only a row's rest is converted."""
    fixed = tile.keys & 0b111001 if tile.keys.shape[0] == 1 else 0
    rest = tile.queries + tile.diagonal - (tile.keys ^ fixed)
    return rest.to(tl.float32) - tl.cast(fixed, tl.float32)


@triton.jit
def logits_of(
    products: tl.tensor, bias: tl.tensor, modifiers: Modifiers, state: HeadState, tile: Tile
) -> tl.tuple:
    """The logits, short of the late scale and the band, and the score modifier's derivative."""
    logits, slope = softmax.scaled_early(products, modifiers.scale, state.descale), 1.0
    if modifiers.score_mod.function is not None:
        logits, slope = modifiers.score_mod.function(logits, tile, modifiers.score_mod.inputs)
    if modifiers.bias.base is not None:
        logits += bias.to(tl.float32)
    if modifiers.alibi.slopes.base is not None or modifiers.alibi.standard_heads is not None:
        logits = tl.fma(tl.abs(_distances(tile)), -state.alibi_slope, logits)
    for index in tl.static_range(tl.constexpr(modifiers.masks.__len__())):
        logits = tl.where(load_scores(modifiers.masks[index], tile), logits, -INFINITY)
    return logits, slope


@triton.jit
def gradients_of(
    products: tl.tensor,
    dp: tl.tensor,
    stats: tl.tensor,
    residuals: tl.tensor,
    delta: tl.tensor,
    modifiers: Modifiers,
    state: HeadState,
    tile: Tile,
) -> tl.tuple:
    """The weights that meet V, and the gradients of the logits and of the scaled scores.

    None has the band's mask yet, and the weights lack dropout's scale.
    """
    logits, slope = logits_of(products, load_bias(modifiers, tile), modifiers, state, tile)
    weights = softmax.recomputed_weights(logits, stats, residuals)
    kept = dropout.dropped(weights, modifiers.dropout, state.dropout_stream, tile)
    if modifiers.dropout.scale is not None:
        dlogits = kept * dp * dropout.scale_of(modifiers.dropout) - weights * delta
    else:
        dlogits = weights * (dp - delta)
    ds = dlogits
    if modifiers.score_mod_bprop.function is not None:
        ds, _ = modifiers.score_mod_bprop.function(ds, tile, modifiers.score_mod_bprop.inputs)
        ds = tl.where(logits == -INFINITY, 0.0, ds)
    elif modifiers.score_mod.function is not None:
        ds = tl.where(logits == -INFINITY, 0.0, ds * slope)
    return kept, dlogits, ds
