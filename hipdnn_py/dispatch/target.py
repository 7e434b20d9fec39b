"""What engines need to know of a device."""

import functools
from typing import Any

import attrs
import torch

from hipdnn_py.errors import ErrorCode, HipdnnError, require


@attrs.frozen
class Target:
    device: torch.device
    arch: str  # "sm_90" or "gfx942" for a GPU, else the device's type.
    processors: int = 1
    shared_memory_bytes: int = 0  # The most that one block may have.

    @property
    def is_gpu(self) -> bool:
        return self.device.type == "cuda"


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
    found: Any = torch.cuda.get_device_properties(index)
    if torch.version.hip:
        arch, shared = found.gcnArchName.partition(":")[0], found.shared_memory_per_block
    else:
        arch, shared = f"sm_{found.major}{found.minor}", found.shared_memory_per_block_optin
    return Target(torch.device("cuda", index), arch, found.multi_processor_count, shared)
