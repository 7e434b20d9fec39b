"""Launching a step's kernels. This is the hot path, of built plans and of loaded ones."""

from collections.abc import Callable, Sequence
from typing import Protocol

import torch
from typing_extensions import Self

from hipdnn_py.common import torch_internals
from hipdnn_py.dispatch.engine import Buffers
from hipdnn_py.dispatch.target import Target
from hipdnn_py.ir.sizes import Sizes

Call = Callable[[], object]

_ADDRESSES_KEPT = 128  # PyTorch's allocator gives each layer of a model the same ones again.


class Launcher(Protocol):
    """One kernel with its arguments, loaded on a GPU."""

    def bind(
        self, sizes: Sizes, sm_count: int, buffers: Buffers, scratch_address: int, stream: int
    ) -> Call:
        """A call that launches the kernel on these buffers, and on only so many SMs if it can."""


class GpuStep:
    launchers: Sequence[Launcher]

    def __init__(self, target: Target, addressed_uids: Sequence[int] | None) -> None:
        """The uids are of the buffers whose addresses decide every argument, if they do."""
        self._device_index, self._sm_count = target.device.index, target.sm_count
        self._uids = addressed_uids
        self.sizes: Sizes = {}
        self._calls: dict[tuple[int, ...], list[Call]] = {}  # By their addresses.

    @staticmethod
    def is_profiled() -> bool:
        """Whether a profiler wants to see each launch, which then takes another form."""
        return False

    def at(self, sizes: Sizes) -> Self:
        step = object.__new__(type(self))
        step.__dict__ = {**vars(self), "sizes": sizes, "_calls": {}}
        return step

    def run(self, buffers: Buffers, scratch: torch.Tensor | None) -> None:
        """Calls are kept by all that they depend on, and reused where they can be."""
        if torch_internals.current_gpu() != self._device_index:
            with torch.cuda.device(self._device_index):
                return self.run(buffers, scratch)
        scratch_address = 0 if scratch is None else scratch.data_ptr()
        stream = torch_internals.current_stream_address(self._device_index)
        addresses = [buffers[uid].data_ptr() for uid in self._uids or ()]
        # PyTorch's users keep these free for NCCL. A block that waited for one would end late.
        reserved_sms = torch_internals.reserved_sms() or 0
        key = stream, scratch_address, reserved_sms, self.is_profiled(), *addresses
        if (calls := self._calls.get(key)) is None:
            sm_count = self._sm_count - reserved_sms
            calls = [
                launcher.bind(self.sizes, sm_count, buffers, scratch_address, stream)
                for launcher in self.launchers
            ]
            if len(self._calls) >= _ADDRESSES_KEPT:
                self._calls.clear()
            if self._uids is not None:
                self._calls[key] = calls
        for call in calls:
            call()


def make_context_current() -> None:
    """The driver's calls need a context, and a new thread, as autograd's, has none."""
    torch.cuda.set_device(torch.cuda.current_device())
