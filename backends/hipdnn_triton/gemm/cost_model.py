"""A rough count of the clock cycles that a GEMM takes, by which its tilings are ranked.

It counts the work of the busiest SM, so a last wave that leaves SMs idle costs as much as a full
one. Split-K fills those SMs, and pays for a second launch and for the partial results.
"""

from collections.abc import Iterator

import attrs

from hipdnn_py.ir.layout import cdiv

_USUAL_SPLITS = (1, 2, 3, 4, 6, 8, 12, 16, 32, 64, 128)
_MOST_WAVES_SPLIT = 3  # After more, an idle last wave costs less than the partial results.
_FEWEST_K_TILES_PER_SPLIT = 4
_LAUNCH_CYCLES = 5000
_STREAM_K_CYCLES = 8000  # To reset its flags, and for one more piece's start.
_WITH_ALL_SMS_BUSY = 1.06  # The card's power limit lowers its clock, and fewer loads are shared.
_WITH_FEW_TILES = 1.1  # With fewer work tiles than SMs, even fewer loads are shared.
_PARTIAL_BYTES_PER_CYCLE = 6  # For each SM, written and read again.


@attrs.frozen(kw_only=True)
class Cost:
    """What one work tile takes, in cycles of one SM."""

    per_k_tile: float
    epilogue: float  # With all else that does not grow with K.
    # One block's time for a K tile, if it waits for memory. Only the SM's other blocks hide that.
    latency: float = 0
    blocks_per_sm: int = 1  # Their epilogues run at the same time.
    overlaps_epilogue: bool = False  # Whether the next work tile's mainloop runs beside it.
    exchange: float | None = None  # Only with Stream-K: to send partial sums, or to receive them.
    is_bound_by_loads: bool = False  # More SMs at work then only compete for the L2 cache.
    # If M varies, the cycles to load a K tile, and those added for each of its rows past M's end.
    loading_by_rows: tuple[float, float] | None = None

    def at_rows(self, m: int, tile_m: int) -> "Cost":
        """The cost once M is known. TMA is slow to fill the rows past its end with zeros."""
        if self.loading_by_rows is None:
            return self
        whole, per_missing_row = self.loading_by_rows
        loading = whole + per_missing_row * (-m % tile_m) / cdiv(m, tile_m)
        is_slower = loading > self.per_k_tile
        return attrs.evolve(self, per_k_tile=loading, is_bound_by_loads=True) if is_slower else self


def cycles_by_split(
    cost: Cost, *, work_tiles: int, k_tiles: int, accumulator_bytes: int, sm_count: int
) -> Iterator[tuple[int, float]]:
    """Each split of K that is worth a look, with its cycles. `accumulator_bytes` is of all of C."""
    if cost.exchange is not None:
        # With fewer work tiles, blocks are at many different places in K, and share no loads.
        if work_tiles > (sm_count if cost.is_bound_by_loads else sm_count // 2):
            yield 1, _stream_k_cycles(cost, cost.exchange, work_tiles, k_tiles, sm_count)
        return
    yield 1, _kernel_cycles(cost, work_tiles, k_tiles, sm_count)
    if work_tiles >= _MOST_WAVES_SPLIT * sm_count * cost.blocks_per_sm:
        return
    one_wave = [blocks * sm_count // work_tiles for blocks in (1, cost.blocks_per_sm)]
    for split_k in sorted({*_USUAL_SPLITS, *one_wave}):
        if split_k > 1 and k_tiles >= split_k * _FEWEST_K_TILES_PER_SPLIT:
            kernel = _kernel_cycles(cost, work_tiles * split_k, cdiv(k_tiles, split_k), sm_count)
            bytes_per_sm = split_k * accumulator_bytes / sm_count
            reduction = _LAUNCH_CYCLES + bytes_per_sm / _PARTIAL_BYTES_PER_CYCLE
            yield split_k, kernel + reduction


def _stream_k_cycles(
    cost: Cost, exchange: float, work_tiles: int, k_tiles: int, sm_count: int
) -> float:
    mainloops = cdiv(work_tiles * k_tiles, sm_count) * cost.per_k_tile * _WITH_ALL_SMS_BUSY
    if work_tiles < sm_count:
        mainloops *= _WITH_FEW_TILES
    epilogues = cdiv(work_tiles, sm_count) * cost.epilogue
    # A block sends once. It receives twice if its share is shorter than a work tile.
    exchanges = 3 if work_tiles % sm_count > sm_count // 2 else 2
    return mainloops + epilogues + exchanges * exchange + _STREAM_K_CYCLES


def _kernel_cycles(cost: Cost, work_tiles: int, k_tiles: int, sm_count: int) -> float:
    tiles_per_sm = cdiv(work_tiles, sm_count)
    mainloop = k_tiles * cost.per_k_tile
    if not cost.overlaps_epilogue:
        waves = cdiv(tiles_per_sm, cost.blocks_per_sm)
        return max(tiles_per_sm * mainloop, waves * k_tiles * cost.latency) + waves * cost.epilogue
    # Two consumers take turns, so two long epilogues overlap each other too.
    whole = mainloop + cost.epilogue
    last_epilogue_alone = cost.epilogue / 2  # With one consumer it takes longer than with both.
    return whole + (tiles_per_sm - 1) * max(mainloop, whole / 2) + last_epilogue_alone
