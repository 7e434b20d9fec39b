"""Timing contenders against each other on one device."""

import functools
import statistics
import time
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple, TypeVar

import torch

Run = Callable[..., object]
K = TypeVar("K")

_FLUSH_BYTES = 256 * 2**20  # Several times any L2 cache.
_FLUSHES_AHEAD = 4  # For each run. Together they take about 0.3 ms.
_SECONDS_PER_CONTENDER = 0.1
_MOST_ROUNDS = 100


class Method(NamedTuple):
    # How often a GPU's cache is flushed before each run. More flushes let a slow host keep up.
    flushes: int = 1
    fewest_rounds: int = 5


USUAL = Method()


def median_seconds(
    runs: Mapping[K, Run], device: torch.device, method: Method = USUAL
) -> dict[K, float]:
    """Contenders take turns, in alternating order, since the clock sags as the card heats."""
    take_turns = functools.partial(_on_gpu, method.flushes) if device.type == "cuda" else _on_host
    with torch.cuda.device(device if device.type == "cuda" else -1):
        slowest = max(min(times) for times in take_turns(runs, 2).values())
        rounds = round(_SECONDS_PER_CONTENDER / slowest)
        rounds = min(max(rounds, method.fewest_rounds), _MOST_ROUNDS)
        return {name: statistics.median(times) for name, times in take_turns(runs, rounds).items()}


def _turns(names: list[K], rounds: int) -> Iterator[K]:
    for turn in range(rounds):
        yield from reversed(names) if turn % 2 else names


def _on_gpu(flushes: int, runs: Mapping[K, Run], rounds: int) -> dict[K, list[float]]:
    flush = torch.empty(_FLUSH_BYTES, dtype=torch.uint8, device="cuda")
    events: dict[K, list[tuple[torch.Event, torch.Event]]] = {name: [] for name in runs}
    # With this head start for the host, the GPU does not wait for it between two short kernels.
    for _ in range(_FLUSHES_AHEAD * rounds * len(runs)):
        flush.zero_()
    for name in _turns(list(runs), rounds):
        start, end = (torch.Event("cuda", enable_timing=True) for _ in range(2))
        for _ in range(flushes):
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


def _on_host(runs: Mapping[K, Run], rounds: int) -> dict[K, list[float]]:
    seconds: dict[K, list[float]] = {name: [] for name in runs}
    for name in _turns(list(runs), rounds):
        start = time.perf_counter()
        runs[name]()
        seconds[name].append(time.perf_counter() - start)
    return seconds
