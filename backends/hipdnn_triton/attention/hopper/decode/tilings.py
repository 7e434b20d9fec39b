"""The Hopper decode kernel's tiles. A stage holds one tile of K or of V."""

from hipdnn_py.ir.attention import Attention
from hipdnn_triton.attention.decode.launches import heads_per_group
from hipdnn_triton.attention.portable import tilings
from hipdnn_triton.attention.signatures import AttentionTiling, padded_width

_FEWEST_KEYS, _MOST_KEYS = 64, 128
_MOST_ROWS = 64
_MOST_ACCUMULATOR_ELEMENTS = 128 * 128
_TILE_BYTES = 32 * 2**10
_RING_BYTES = 96 * 2**10  # With 160 KiB on their way, a paged cache is read 4% slower.
_FEWEST_STAGES = 2


def tiling_for(problem: Attention) -> AttentionTiling:
    width, _ = tilings.widths(problem)
    rows = padded_width(problem.queries * heads_per_group(problem), tilings.SMALLEST_TILE)
    bytes_per_key = width * problem.k.torch_type.itemsize
    columns = max(min(_TILE_BYTES // bytes_per_key, _MOST_KEYS), _FEWEST_KEYS)
    return AttentionTiling(
        tier="hopper",
        rows=min(rows, _MOST_ROWS, _MOST_ACCUMULATOR_ELEMENTS // width),
        columns=columns,
        qk_width=width,
        v_width=width,
        warps=4,
        stages=max(_RING_BYTES // (columns * bytes_per_key), _FEWEST_STAGES),
    )
