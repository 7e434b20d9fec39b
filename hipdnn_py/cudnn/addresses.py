"""Executing by address. This is the hot path: each set of addresses is checked only once."""

from collections.abc import Callable, Mapping
from typing import Any

import torch

from hipdnn_py.buffers import as_torch
from hipdnn_py.cudnn.tensors import tensor
from hipdnn_py.errors import ErrorCode, require
from hipdnn_py.graph import Graph
from hipdnn_py.pack import MAX_RAGGED_SPAN
from hipdnn_py.tensor import Scalar, TensorSpec

_CODE = ErrorCode.INVALID_VARIANT_PACK
_CPU = torch.device("cpu")
_PACKS_KEPT = 128

# An address, and the bytes from there to the end of its allocation if that is known.
Place = tuple[int, int | None]


class Executable:
    def __init__(self, graph: Graph) -> None:
        self.graph, self._plan = graph, graph._built()
        self.device = graph._placed()[1].device
        specs = [
            s for s in graph._frozen().specs.values() if not s.is_virtual and s.constant is None
        ]
        self._specs = [spec for spec in specs if not spec.is_pass_by_value]
        self._scalars = [spec for spec in specs if spec.is_pass_by_value]
        self._uids = [spec.uid for spec in self._specs]
        self._runs: dict[tuple[Place, ...], Callable[[Any], None]] = {}

    def run(self, pack: Mapping[Any, Any], workspace: Any) -> None:
        given = {key.uid if type(key) is tensor else key: value for key, value in pack.items()}
        values = [*map(given.get, self._uids), workspace if self._plan.workspace_bytes else None]
        places = tuple(map(_place_of, values))
        scalars = {}
        for spec in self._scalars:  # A comprehension would cost a call, even over nothing.
            scalars[spec.uid] = _scalar(spec, given.get(spec.uid))
        if (run := self._runs.get(places)) is None:
            if len(self._runs) >= _PACKS_KEPT:
                self._runs.clear()
            run = self._runs[places] = self._bound(values, scalars)
        run(scalars)

    def _bound(self, values: list[Any], scalars: dict[int, Scalar]) -> Callable[[Any], None]:
        *buffers, workspace = values
        pack = {
            s.uid: _view(s, value, self.device)
            for s, value in zip(self._specs, buffers, strict=True)
        }
        if workspace is not None:
            size = self._plan.workspace_bytes
            workspace = _memory("the workspace", workspace, self.device, size, size)
        return self._plan.bound(pack | scalars, workspace)


def _place_of(value: Any) -> Place:
    if value is None or type(value) is int:
        return value or 0, None
    if isinstance(value, torch.Tensor):
        address, storage = value.data_ptr(), value.untyped_storage()
        return address, storage.data_ptr() + storage.nbytes() - address
    return as_torch(value, "a buffer", _CODE).data_ptr(), None


def _memory(label: str, value: Any, device: torch.device, least: int, most: int) -> torch.Tensor:
    """Bytes that do not own their memory, so that remembering them keeps nothing alive."""
    require(value is not None, f"{label} is missing from the pack", _CODE)
    if type(value) is not int:
        found = as_torch(value, label, _CODE).device
        require(found == device, f"{label} is on {found}; it must be on {device}", _CODE)
    address, room = _place_of(value)
    require(
        room is None or room >= least, f"{label} has room for {room} bytes; it needs {least}", _CODE
    )
    require(address > 0 or room == 0, f"{label} has the address {address}", _CODE)
    size = most if room is None else min(room, most)
    storage = torch._C._construct_storage_from_data_pointer(address, device, size)
    return torch.empty(0, dtype=torch.uint8, device=device).set_(storage)


def _view(spec: TensorSpec, value: Any, device: torch.device) -> torch.Tensor:
    label, item = f"tensor {spec.name!r} (uid {spec.uid})", spec.torch_type.itemsize
    if spec.ragged_offset is None:
        memory = _memory(label, value, device, spec.span_bytes, spec.span_bytes)
    else:
        memory = _memory(label, value, device, 0, MAX_RAGGED_SPAN * item)
    require(
        memory.data_ptr() % item == 0,
        f"{label} does not start on a multiple of {item} bytes",
        _CODE,
    )
    elements = memory[: len(memory) // item * item].view(spec.torch_type)
    return elements if spec.ragged_offset else spec.seen_in(elements)


def _scalar(spec: TensorSpec, value: Any) -> Scalar:
    is_plain = isinstance(value, torch.Tensor) and value.is_cpu and value.dtype is spec.torch_type
    return (value if is_plain and value.numel() == 1 else _view(spec, value, _CPU)).item()
