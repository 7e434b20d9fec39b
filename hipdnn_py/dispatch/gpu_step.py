"""Launching a step's kernels. This is the hot path, of built plans and of loaded ones."""

import threading
from collections.abc import Callable, Sequence

import torch

from hipdnn_py.common import torch_internals
from hipdnn_py.dispatch.engine import Buffers
from hipdnn_py.dispatch.target import Target
from hipdnn_py.ir.sizes import Sizes

# It launches one kernel. It takes the sizes, the SMs that it may use if it can do with fewer than
# all, the buffers, the address of the scratch memory, and the stream.
Launcher = Callable[[Sizes, int, Buffers, int, int], object]

_THREAD = threading.local()


class GpuStep:
    launchers: Sequence[Launcher]

    def __init__(self, target: Target) -> None:
        self._device_index, self._sm_count = target.device.index, target.sm_count

    def run(self, buffers: Buffers, scratch: torch.Tensor | None) -> None:
        self.run_at({}, buffers, scratch)

    def run_at(self, sizes: Sizes, buffers: Buffers, scratch: torch.Tensor | None) -> None:
        if torch_internals.current_gpu() != self._device_index:
            with torch.cuda.device(self._device_index):
                return self.run_at(sizes, buffers, scratch)
        scratch_address = 0 if scratch is None else scratch.data_ptr()
        stream = torch_internals.current_stream_address(self._device_index)
        # PyTorch's users keep these free for NCCL. A block that waited for one would end late.
        sm_count = self._sm_count - (torch_internals.reserved_sms() or 0)
        for launch in self.launchers:
            launch(sizes, sm_count, buffers, scratch_address, stream)


def make_context_current() -> None:
    """The driver's calls need a context, and a new thread, as autograd's, has none."""
    if not hasattr(_THREAD, "has_context"):
        torch.cuda.set_device(torch.cuda.current_device())
        _THREAD.has_context = True
