"""Attention's forward pass. One kernel both prefills and decodes, and takes the keys in order."""

from collections.abc import Iterable

import attrs

from hipdnn_triton.attention.portable.planners import PortableForwardPlanner
from hipdnn_triton.attention.signatures import AttentionTiling

_MOST_TILE_ROWS = 64  # The same tile must serve one query and thousands.


class InvariantAttentionPlanner(PortableForwardPlanner):
    most_candidates = 1
    keeps_order = True

    def tilings(self) -> Iterable[AttentionTiling]:
        for tiling in super().tilings():
            is_tall = tiling.rows > _MOST_TILE_ROWS
            yield attrs.evolve(tiling, rows=_MOST_TILE_ROWS, warps=4) if is_tall else tiling
