"""Where a graph runs: handles with their streams, and device properties."""

import json
from collections.abc import Callable

import attrs
import torch

from hipdnn_py.common import torch_internals
from hipdnn_py.dispatch.target import find_target
from hipdnn_py.errors import refuse, require


@attrs.define(eq=False)
class Handle:
    """What `create_handle` gives: a device, and a stream on it."""

    device: torch.device
    stream: int = 0
    is_destroyed: bool = False
    _torch_stream: torch.cuda.Stream | None = attrs.field(default=None, repr=False)

    def call(self, function: Callable[..., None], *arguments: object) -> None:
        """With this handle's stream as the current one."""
        index = self.device.index
        if index is None or torch_internals.current_stream_address(index) == self.stream:
            return function(*arguments)
        if self._torch_stream is None or self._torch_stream.cuda_stream != self.stream:
            self._torch_stream = torch.cuda.default_stream(index)
            if self.stream:
                self._torch_stream = torch.cuda.get_stream_from_external(self.stream, index)
        with torch.cuda.stream(self._torch_stream):
            return function(*arguments)


def current_device() -> torch.device:
    return find_target("cuda" if torch.cuda.is_available() else "cpu").device


def live(handle: Handle) -> Handle:
    if type(handle) is not Handle or handle.is_destroyed:
        refuse(f"{handle!r} is no live handle from hipdnn_py.cudnn.create_handle")
    return handle


def create_handle() -> Handle:
    """A new handle, for the current GPU and its default stream."""
    return Handle(current_device())


def destroy_handle(handle: Handle) -> None:
    """Ends a handle's life. Using it afterwards is an error."""
    live(handle).is_destroyed = True


def set_stream(handle: Handle, stream: int) -> None:
    """Sends the handle's work to a stream, which is given as its `cuda_stream`."""
    require(isinstance(stream, int), f"the stream is {stream!r}; pass its cuda_stream, an integer")
    live(handle).stream = stream


def get_stream(handle: Handle) -> int:
    """The handle's stream. The default stream is 0."""
    return live(handle).stream


@attrs.frozen
class DeviceProperties:
    """Of cuDNN's fields, those that our kernels depend on."""

    sm_version: int
    sm_count: int
    device: torch.device | None = None

    def serialize(self) -> str:
        return json.dumps({"deviceVer": 10 * self.sm_version, "multiProcessorCount": self.sm_count})


def create_device_properties(device_id_or_json: int | str) -> DeviceProperties:
    """Those of the GPU with this index, or from the JSON text of their `serialize`."""
    if isinstance(device_id_or_json, str):
        match json.loads(device_id_or_json):
            case {"deviceVer": int(version), "multiProcessorCount": int(count)}:
                return DeviceProperties(version // 10, count)
        raise ValueError("device properties need the integers deviceVer and multiProcessorCount")
    target = find_target(device_id_or_json)
    major, minor = torch.cuda.get_device_capability(target.device)
    return DeviceProperties(10 * major + minor, target.sm_count, target.device)


class KernelCache:
    def serialize(self) -> str:
        return "{}"

    def deserialize(self, text: str) -> None:
        require(isinstance(json.loads(text), dict), "the text is no serialized kernel cache")


def create_kernel_cache() -> KernelCache:
    """A cache for `pygraph`. It stays empty, since every kernel is cached anyway."""
    return KernelCache()
