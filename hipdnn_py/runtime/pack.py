"""Matching the buffers that `execute` gets to a graph's tensors. Nothing here launches."""

import numbers
import operator
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from typing import Any, Generic, NamedTuple, NoReturn, TypeVar

import torch

from hipdnn_py.common import torch_internals
from hipdnn_py.common.buffers import as_memory, mark_written, require_address, span_bytes
from hipdnn_py.dispatch.target import Target
from hipdnn_py.dtypes import DataType
from hipdnn_py.errors import ErrorCode, HipdnnError, out_of_memory
from hipdnn_py.ir import layout
from hipdnn_py.ir.function import Function
from hipdnn_py.ir.sizes import Dims, Sizes, at_sizes, function_of, is_tracing
from hipdnn_py.ir.values import Scalar, TensorSpec, as_scalar
from hipdnn_py.passes.fusion.schedule import Schedule
from hipdnn_py.tensor import TensorAttributes

Pack = Mapping[Any, Any]  # From tensors, uids or names to buffers or numbers.
BoundBuffers = dict[int, Any]  # `Buffers` that are still being filled.
K = TypeVar("K", bound=Hashable)

_CODE = ErrorCode.INVALID_VARIANT_PACK
MAX_RAGGED_SPAN = 2**33
_MAPPINGS = dict, Mapping  # The first is the quicker to test.
_START = operator.itemgetter(0)
_ADDRESS = torch.Tensor.data_ptr
_FORMS_KEPT = 8
_ADDRESSES_KEPT = 128  # For each form.
_OTHER_TORCH_TYPES = {
    DataType.FP4_E2M1: (torch.float4_e2m1fn_x2,),
    DataType.INT4: (torch.int8,),
    DataType.FP8_E8M0: (torch.uint8,),
}


def _refuse(message: str) -> NoReturn:
    raise HipdnnError(_CODE, message)


class _Slot:
    """One tensor's needs, worked out once since `execute` is on the hot path."""

    def __init__(self, key: Hashable, spec: TensorSpec, is_written: bool) -> None:
        self.key = key
        self.spec = spec  # Its dims and strides may be sizes.
        self.is_written = is_written
        self.label = f"tensor {spec.name!r}"
        self.torch_type = spec.torch_type
        self.has_memory = not (spec.is_pass_by_value or spec.is_empty)
        self.is_ragged = spec.ragged_offset is not None

    def placement(self) -> "_Placement":
        spec = self.spec
        if self.is_ragged:
            return ((layout.span(spec.dims, spec.strides),), (1,)), spec.span_bytes
        return (spec.stored.dims, spec.stored.strides), spec.span_bytes

    def declared(self, what: str, sizes: Sizes) -> str:
        spec = at_sizes(self.spec, sizes)
        declared, stored = (list(getattr(one, what)) for one in (spec, spec.stored))
        in_bytes = "" if declared == stored else f", which with two elements in a byte is {stored}"
        return f"it was declared as {declared}{in_bytes}"


_Placement = tuple[tuple[Dims, Dims], int]  # The dims and strides of a new buffer, and its bytes.


class _Form(NamedTuple):
    """Of a pack that passed the checks. One with the same keys and like buffers would too."""

    uids: list[int]  # In the order of the pack's keys.
    written_keys: list[Hashable]
    has_like_buffers: Callable[..., bool]
    # The sets of addresses that passed too, each with the uids of its misaligned buffers.
    checked_addresses: dict[tuple[Hashable, ...], list[int]]


# Its first and its end address, its slot or None for the workspace, and its buffer.
_Region = tuple[int, int, _Slot | None, torch.Tensor]
# The buffers by uid, the outputs, and the uids of buffers less aligned than their tensors promise.
Binding = tuple[BoundBuffers, dict[K, torch.Tensor], list[int]]


class Binder(Generic[K]):
    def __init__(
        self,
        declared: Mapping[K, TensorSpec],
        outputs: Collection[int],
        schedule: Schedule,
        target: Target,
    ) -> None:
        self._schedule, self._target, self._device = schedule, target, target.device
        slots = {
            spec.uid: _Slot(key, spec, spec.uid in outputs)
            for key, spec in declared.items()
            if not spec.is_virtual and spec.constant is None
        }
        self._needed = list(slots.values())
        self._specs_by_key: dict[Hashable, TensorSpec | None] = {}
        for key, spec in declared.items():
            self._specs_by_key[key] = self._specs_by_key[spec.uid] = spec
            is_ambiguous = spec.name in self._specs_by_key
            self._specs_by_key[spec.name] = None if is_ambiguous else spec
        self._outputs = [slot for slot in self._needed if slot.is_written]
        self._forms: dict[tuple[Hashable, ...], _Form] = {}  # By the pack's keys.
        known = self._specs_by_key.items()
        self._needed_by_key = {key: slots[s.uid] for key, s in known if s and s.uid in slots}
        self._output_keys = {key for key, slot in self._needed_by_key.items() if slot.is_written}
        self._allocator = torch_internals.allocator_for(self._device)
        self._numbers = {uid: number for number, uid in enumerate(slots)}
        self._placements_at = function_of([s.placement() for s in self._needed])
        self._has_sizes = is_tracing()

    def bind(self, pack: Pack, workspace: torch.Tensor | None, sizes: Sizes) -> Binding[K]:
        """Check every buffer, and allocate the outputs that the pack leaves out."""
        if not isinstance(pack, _MAPPINGS):
            _refuse(f"the pack is of type {type(pack).__name__}; it must map tensors to buffers")
        form, values = self._forms.get(tuple(pack)), pack.values()
        placements = self._placements_at(sizes)
        if form is None or not self._fits(form, values, placements):
            buffers, written_keys = self._checked_pack(pack, sizes), self._written_keys(pack)
            misaligned = self._check_addresses(buffers, workspace, sizes)
        else:
            buffers, written_keys = dict(zip(form.uids, values)), form.written_keys  # noqa: B905
            place = None if workspace is None else (workspace.data_ptr(), workspace.nbytes)
            addresses: tuple[Hashable, ...] = place, *map(_ADDRESS, values)
            if written_keys or place:  # Whether they overlap depends on the sizes too.
                addresses += tuple(sizes.items())
            if (known := form.checked_addresses.get(addresses)) is None:
                known = self._check_addresses(buffers, workspace, sizes)
                if len(form.checked_addresses) >= _ADDRESSES_KEPT:
                    form.checked_addresses.clear()
                form.checked_addresses[addresses] = known
            misaligned = known

        for key in written_keys:
            mark_written(pack[key])
        if workspace is not None:
            mark_written(workspace)
        outputs: dict[Any, torch.Tensor] = {}
        for slot in self._outputs:
            if (uid := slot.spec.uid) not in buffers:
                (dims, strides), size = placements[self._numbers[uid]]
                try:
                    buffers[uid] = self._allocator()(dims, strides, slot.torch_type)
                except RuntimeError as failure:
                    raise out_of_memory(slot.label, size, failure) from None
            outputs[slot.key] = buffers[uid].view(()) if slot.spec.has_rank_0 else buffers[uid]
        return buffers, outputs, misaligned

    def _fits(
        self, form: _Form, buffers: Collection[torch.Tensor], placements: Sequence[_Placement]
    ) -> bool:
        if not form.has_like_buffers(*buffers):
            return False
        if self._has_sizes:
            for uid, buffer in zip(form.uids, buffers):  # noqa: B905 (a keyword costs host time)
                if (buffer.shape, buffer.stride()) != placements[self._numbers[uid]][0]:
                    return False
        return True

    def checked_workspace(self, workspace: object, needed_bytes: int) -> torch.Tensor:
        """The user's workspace, as bytes."""
        memory = as_memory(workspace, "the workspace", is_written=True)
        if memory.device != self._device:
            _refuse(f"the workspace is on {memory.device}; the graph was built for {self._device}")
        if not memory.is_contiguous():
            _refuse(f"the workspace has strides {list(memory.stride())}; it must be contiguous")
        if memory.nbytes < needed_bytes:
            _refuse(f"the workspace has {memory.nbytes} bytes; it needs {needed_bytes}")
        require_address(memory, "the workspace")
        is_bytes = memory.dtype is torch.uint8 and memory.dim() == 1
        return memory if is_bytes else memory.detach().view(-1).view(torch.uint8)

    def _written_keys(self, pack: Pack) -> list[Hashable]:
        return [key for key in pack if key in self._output_keys]

    def _check_addresses(
        self, buffers: BoundBuffers, workspace: torch.Tensor | None, sizes: Sizes
    ) -> list[int]:
        """Returns the uids of the buffers that are less aligned than their tensors promise."""
        misaligned, placements = [], self._placements_at(sizes)
        regions: list[_Region] = []
        may_clash = workspace is not None
        for uid, buffer in buffers.items():
            slot = self._needed_by_key[uid]
            if not slot.has_memory:
                continue
            start = buffer.data_ptr()
            if not start:
                require_address(buffer, slot.label)
            if start % slot.spec.alignment:
                misaligned.append(uid)
            size = span_bytes(buffer) if slot.is_ragged else placements[self._numbers[uid]][1]
            if not slot.spec.is_open_ended:
                regions.append((start, start + size, slot, buffer))
            may_clash |= slot.is_written
        if workspace is not None:
            start = workspace.data_ptr()
            regions.append((start, start + workspace.nbytes, None, workspace))
        if may_clash:
            self._check_sharing(regions, sizes)
        return misaligned

    def _checked_pack(self, pack: Pack, sizes: Sizes) -> BoundBuffers:
        """All but the addresses. The form of a pack of plain tensors is remembered."""
        if self._target.is_absent:
            _refuse(f"the graph was built for target {self._target.arch!r}; build it for a device")
        given, checked = self._by_slot(pack), dict[_Slot, object]()
        for slot, value in given.items():
            if value is not None and slot.spec.is_pass_by_value:
                checked[slot] = _host_scalar(slot, value)
            elif value is not None:
                checked[slot] = self._checked(slot, value, sizes)
        for slot in self._needed:
            if not (slot in checked or slot.is_written):
                _refuse(f"input {slot.label} is missing from the pack")
        if not self._outputs:
            _refuse("the graph has no output; call set_output(True) on a result before build")
        buffers, keys = {slot.spec.uid: value for slot, value in checked.items()}, tuple(pack)
        plain = [v for s, v in given.items() if isinstance(v, torch.Tensor) and v is checked[s]]
        if (
            keys not in self._forms
            and len(self._forms) < _FORMS_KEPT
            and len(plain) == len(given)
            and (is_like := torch_internals.likeness_check(plain, in_layout=not self._has_sizes))
        ):
            self._forms[keys] = _Form(list(buffers), self._written_keys(pack), is_like, {})
        return buffers

    def _by_slot(self, pack: Pack) -> dict[_Slot, object]:
        given = {}
        for key, value in pack.items():
            if (slot := self._needed_by_key.get(key)) is None:
                self._refuse_key(key)
            if slot in given:
                _refuse(f"{slot.label} is in the pack twice")
            given[slot] = value
        return given

    def _refuse_key(self, key: Hashable) -> NoReturn:
        if spec := self._specs_by_key.get(key):
            if spec.is_virtual:
                _refuse(
                    f"tensor {spec.name!r} is virtual; call set_output(True) on it before build"
                )
            _refuse(f"tensor {spec.name!r} is a constant, and takes no value from the pack")
        if key in self._specs_by_key:
            _refuse(f"several tensors are named {key!r}; use the tensor or its uid as the key")
        if isinstance(key, TensorAttributes):
            _refuse(f"the pack has {key.label}, which no node of this graph uses")
        if isinstance(key, int | str):
            _refuse(f"the pack has the key {key!r}, which is no uid or name in this graph")
        _refuse(f"the pack has a key of type {type(key).__name__}; use a graph tensor, uid or name")

    def _checked(self, slot: _Slot, value: object, sizes: Sizes) -> torch.Tensor:
        label = slot.label
        buffer = as_memory(value, label, is_written=slot.is_written)
        if buffer.device != self._device:
            _refuse(f"{label} is on {buffer.device}; the graph was built for {self._device}")
        if buffer.dtype != slot.torch_type:
            if buffer.dtype not in _OTHER_TORCH_TYPES.get(slot.spec.data_type, ()):
                _refuse(f"{label} has type {buffer.dtype}; it was declared as {slot.torch_type}")
            buffer = buffer.view(slot.torch_type)
        if slot.is_ragged:  # Its dims are only bounds, and its offsets say where the rows are.
            if layout.span(buffer.shape, buffer.stride()) > MAX_RAGGED_SPAN:
                _refuse(f"{label} is ragged, and spans more than the limit of 2^33 elements")
            return buffer
        (dims, wanted_strides), _ = self._placements_at(sizes)[self._numbers[slot.spec.uid]]
        if buffer.shape != dims:
            if buffer.dim() == 0 and dims == (1,):
                return buffer.view(1)
            _refuse(f"{label} has dims {list(buffer.shape)}; {slot.declared('dims', sizes)}")
        strides = buffer.stride()
        if (
            strides != wanted_strides
            and slot.has_memory
            and (
                layout.effective_strides(dims, strides)
                != layout.effective_strides(dims, wanted_strides)
            )
        ):
            _refuse(f"{label} has strides {list(strides)}; {slot.declared('strides', sizes)}")
        return buffer

    def _fused_schedule(self, sizes: Sizes) -> Schedule:
        """The rules for working in place are a fused graph's on every backend."""
        if self._schedule.is_fused:
            return self._schedule
        function = self._schedule.function
        return Schedule(at_sizes(function, sizes) if sizes else function)

    def _check_sharing(self, regions: list[_Region], sizes: Sizes) -> None:
        """Kernels read while they write, so what is written may only replace what is done with."""
        regions.sort(key=_START)
        reach = 0
        for index, region in enumerate(regions):
            if region[0] < reach:
                for earlier in regions[:index]:
                    if region[0] < earlier[1]:
                        self._check_pair(sizes, earlier, region)
            if region[1] > reach:
                reach = region[1]

    def _check_pair(self, sizes: Sizes, *pair: _Region) -> None:
        (*_, read, first), (*_, written, second) = sorted(pair, key=lambda r: _is_written(r[2]))
        if not _is_written(written):
            return
        footprints = (
            layout.footprint(one.data_ptr(), one.shape, one.stride(), one.itemsize)
            for one in (first, second)
        )
        if not layout.overlap(*footprints):
            return
        labels = (slot.label if slot else "the workspace" for slot in (read, written))
        found = f"{' and '.join(labels)} overlap in memory"
        if read is None or read.is_written or written is None:
            _refuse(f"{found}, and {'both are' if _is_written(read) else 'one is'} written")
        uids, same = (read.spec.uid, written.spec.uid), _addresses(first) == _addresses(second)
        if why := self._fused_schedule(sizes).why_not_overwritten(
            *uids, sizes, same_addresses=same
        ):
            _refuse(f"{found}, and {why}")


def with_overwritten_inputs_copied(buffers: BoundBuffers, function: Function) -> BoundBuffers:
    """A fused kernel reads an element before it writes it. Unfused, a later step may need it."""

    def extent(buffer: torch.Tensor) -> tuple[int, int]:
        return buffer.data_ptr(), buffer.data_ptr() + span_bytes(buffer)

    bounded = {uid: one for uid, one in buffers.items() if not function.values[uid].is_open_ended}
    written = [extent(bounded.pop(uid)) for uid in function.outputs if uid in bounded]
    copies = {}
    for uid, buffer in bounded.items():
        if isinstance(buffer, torch.Tensor):
            start, end = extent(buffer)
            if any(start < other_end and other_start < end for other_start, other_end in written):
                memory = buffer.as_strided([layout.span(buffer.shape, buffer.stride())], [1])
                copies[uid] = memory.clone().as_strided(buffer.shape, buffer.stride())
    return buffers | copies


def _is_written(slot: _Slot | None) -> bool:
    return slot is None or slot.is_written


def _host_scalar(slot: _Slot, value: object) -> Scalar:
    if not isinstance(value, numbers.Real):
        buffer = as_memory(value, slot.label)
        if not buffer.is_cpu or buffer.numel() != 1:
            _refuse(
                f"{slot.label} is pass-by-value and needs a number or one element on the CPU; "
                f"it has dims {list(buffer.shape)} on {buffer.device}"
            )
        value = buffer.item()
    if slot.spec.data_type is DataType.INT64 and isinstance(value, int) and 2**63 <= value < 2**64:
        value -= 2**64  # An unsigned seed or offset.
    try:
        return as_scalar(value, slot.spec.data_type)
    except (TypeError, ValueError) as failure:
        _refuse(f"{slot.label}: {failure}")


def _addresses(buffer: torch.Tensor) -> Hashable:
    strides = layout.effective_strides(buffer.shape, buffer.stride())
    return buffer.data_ptr(), buffer.itemsize, buffer.shape, strides
