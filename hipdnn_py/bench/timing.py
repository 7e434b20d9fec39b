"""Timing contenders against each other on one GPU."""

import statistics
from collections.abc import Callable, Mapping

import torch

Run = Callable[[], object]

_FLUSH_BYTES = 256 * 2**20  # Several times any L2 cache.
_SECONDS_PER_CONTENDER = 0.1
_FEWEST_ROUNDS, _MOST_ROUNDS = 5, 100


def median_seconds(runs: Mapping[str, Run]) -> dict[str, float]:
    """Contenders take turns, in alternating order, since the clock sags as the card heats."""
    slowest = max(min(times) for times in _take_turns(runs, rounds=2).values())
    rounds = min(max(round(_SECONDS_PER_CONTENDER / slowest), _FEWEST_ROUNDS), _MOST_ROUNDS)
    return {name: statistics.median(times) for name, times in _take_turns(runs, rounds).items()}


def peak_bytes(run: Run) -> int:
    """The most memory that one run adds: its results and its workspace."""
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    run()
    return torch.cuda.max_memory_allocated() - before


def _take_turns(runs: Mapping[str, Run], rounds: int) -> dict[str, list[float]]:
    flush = torch.empty(_FLUSH_BYTES, dtype=torch.uint8, device="cuda")
    events: dict[str, list[tuple[torch.Event, torch.Event]]] = {name: [] for name in runs}
    for turn in range(rounds):
        for name in reversed(events) if turn % 2 else events:
            start, end = (torch.Event("cuda", enable_timing=True) for _ in range(2))
            flush.zero_()
            start.record()
            runs[name]()
            end.record()
            events[name].append((start, end))
    torch.cuda.synchronize()
    return {
        name: [start.elapsed_time(end) / 1000 for start, end in pairs]
        for name, pairs in events.items()
    }
