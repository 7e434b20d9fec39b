"""Where the GPU's time goes in one step."""

import collections
from collections.abc import Callable, Iterable

import torch
from torch.autograd.profiler_util import FunctionEvent

_KERNELS_SHOWN = 8


def profile_of(step: Callable[[], object]) -> str:
    step()
    with torch.profiler.profile() as profiler:
        step()
        torch.accelerator.synchronize()
    return summary_of(profiler.events() or [])


def summary_of(events: Iterable[FunctionEvent]) -> str:
    """Our kernels go by their names. Each of PyTorch's goes by the op that launched it."""
    ours: collections.Counter[str] = collections.Counter()
    others: collections.Counter[str] = collections.Counter()
    for event in events:
        if event.device_type.name == "CUDA" and not event.is_user_annotation:
            ours[event.name] += event.time_range.end - event.time_range.start
        elif event.name.startswith("aten::"):
            for kernel in event.kernels:
                others[event.name] += kernel.duration
                ours[kernel.name] -= kernel.duration
    total = ours.total() + others.total()
    longest = (ours + others).most_common(_KERNELS_SHOWN)
    shares = ", ".join(f"{name} {time / total:.0%}" for name, time in longest)
    return f"{ours.total() / total:.1%} of {total / 1e3:.2f} ms is in our kernels; {shares}"
