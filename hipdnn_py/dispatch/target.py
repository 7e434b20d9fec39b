"""What engines need to know of a device."""

import functools
from typing import Any

import attrs
import torch

from hipdnn_py.errors import ErrorCode, HipdnnError, require

# The SMs of a typical GPU of each architecture, and the shared memory of one of its blocks.
ARCHITECTURES = {
    "sm_75": (40, 64 * 2**10),
    "sm_80": (108, 163 * 2**10),
    "sm_86": (84, 99 * 2**10),
    "sm_89": (128, 99 * 2**10),
    "sm_90": (132, 227 * 2**10),
    "sm_100": (148, 227 * 2**10),
    "sm_120": (170, 99 * 2**10),
    "gfx90a": (104, 64 * 2**10),
    "gfx942": (304, 64 * 2**10),
    "gfx950": (256, 160 * 2**10),
    "gfx1100": (48, 64 * 2**10),
}


@attrs.frozen
class Target:
    """What a graph is built for: a device, or a GPU that is not there, whose device is "meta".

    Attributes:
        device: Where the buffers are.
        arch: For a GPU, a name such as "sm_90" or "gfx942". Otherwise it is the device's type.
        sm_count: The streaming multiprocessors that kernels are planned for.
        shared_memory_bytes: The most shared memory that one block may have.
    """

    device: torch.device
    arch: str
    sm_count: int = 1
    shared_memory_bytes: int = 0

    @property
    def is_gpu(self) -> bool:
        """Whether it is a GPU of this machine."""
        return self.device.type == "cuda"

    @property
    def is_absent(self) -> bool:
        """Whether kernels for it can be compiled and inspected, but not run."""
        return self.device.type == "meta" and self.arch != "meta"


def as_target(target: Target | str) -> Target:
    """A name such as "sm_90" stands for a typical GPU of that architecture, which is not there."""
    if isinstance(target, Target):
        return target
    require(
        isinstance(target, str) and target in ARCHITECTURES,
        f"the target is {target!r}; it must be a Target or one of {', '.join(ARCHITECTURES)}",
    )
    return Target(torch.device("meta"), target, *ARCHITECTURES[target])


def find_target(device: torch.device | str | int) -> Target:
    try:
        device = torch.device("cuda", device) if isinstance(device, int) else torch.device(device)
    except (RuntimeError, TypeError) as failure:
        raise HipdnnError(ErrorCode.INVALID_VALUE, f"{device!r} is not a device") from failure
    if device.type != "cuda":
        # Spelt as buffers on it spell it: "cpu:0" is "cpu".
        return Target(torch.empty(0, device=device).device, device.type)
    count = torch.cuda.device_count()
    require((device.index or 0) < count, f"there is no {device}: PyTorch sees {count} GPUs")
    return _gpu(torch.cuda.current_device() if device.index is None else device.index)


@functools.cache
def _gpu(index: int) -> Target:
    found: Any = torch.cuda.get_device_properties(index)  # Its stub lacks a field.
    if torch.version.hip:
        arch, shared = found.gcnArchName.partition(":")[0], found.shared_memory_per_block
    else:
        arch, shared = f"sm_{found.major}{found.minor}", found.shared_memory_per_block_optin
    return Target(torch.device("cuda", index), arch, found.multi_processor_count, shared)
