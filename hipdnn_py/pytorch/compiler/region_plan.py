"""One build of a region: its function in the IR, its kernels, and where its tensors go."""

import collections
import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch.fx import Node

from hipdnn_py.dispatch.gpu_step import buffer_of
from hipdnn_py.dispatch.launches import CompiledStep
from hipdnn_py.dispatch.selection import Selector
from hipdnn_py.ir import layout
from hipdnn_py.ir.function import Function
from hipdnn_py.ir.sizes import Sizes
from hipdnn_py.ir.sizes.programs import Code, Program, Variable, call_of
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.passes.fusion.schedule import Schedule
from hipdnn_py.pytorch.compiler.aten.table import aten
from hipdnn_py.pytorch.compiler.input_layouts import Layouts, dense_in_order
from hipdnn_py.pytorch.compiler.lowering import Lowering
from hipdnn_py.pytorch.compiler.nodes import source_of, tensor_of
from hipdnn_py.pytorch.compiler.partition import ONLY_SAVED, Part
from hipdnn_py.pytorch.compiler.settings import Flags
from hipdnn_py.pytorch.compiler.symbols import values_at
from hipdnn_py.runtime import allocating, running
from hipdnn_py.runtime.donors import find_donors

Run = Callable[[list[torch.Tensor]], list[torch.Tensor]]  # It empties the list that it gets.


class _Update(NamedTuple):
    """Of an input that the model changes."""

    position: int
    old: TensorSpec
    new: TensorSpec
    is_partial: bool = False  # Then `new` must have the memory of `old`.


class _Lowered(NamedTuple):
    function: Function
    inputs: list[TensorSpec | None]  # None for an empty one.
    outputs: list[TensorSpec]
    updates: list[_Update]


def _lowered(part: Part, lowering: Lowering, layouts: Layouts) -> _Lowered:
    inputs = []
    for node, (order, alignment, _, row_unit) in zip(part.inputs, layouts, strict=True):
        dims = lowering.example(tensor_of(node)).dims
        strides = None if order is None else tuple(layout.packed_like(dims, order, row_unit))
        inputs.append(lowering.add_input(node, strides, alignment))
    outputs, updates, mutations = [], [], set(part.mutations)
    for node in part.nodes:
        if node.target is not aten.copy_.default:
            lowering.add(node)
        if node in part.outputs:
            outputs.append(lowering.add_output(node, has_own_layout=part.outputs[node]))
        if node in mutations:
            position = part.inputs.index(source_of(node))
            updates.append(_update_by(node, position, inputs[position], lowering))
    return _Lowered(lowering.finish(), inputs, outputs, updates)


def _update_by(node: Node, position: int, old: TensorSpec | None, lowering: Lowering) -> _Update:
    assert old is not None
    if node.target is not aten.copy_.default:
        return _Update(position, old, lowering.stored(node), is_partial=True)
    source = node.args[1]
    assert isinstance(source, Node)
    return _Update(position, old, lowering.add_copy(source, old.strides, old.alignment))


class RegionPlan:
    """It serves all the sizes that pass the guards of its trace."""

    def __init__(
        self,
        part: Part,
        device: torch.device,
        layouts: Layouts,
        flags: Flags,
        sizes: Sizes,
        selector: Selector,
    ) -> None:
        self._part, self._layouts = part, layouts
        function, inputs, outputs, updates = _lowered(part, Lowering(device, sizes, flags), layouts)
        saved = [
            spec.uid
            for node, spec in zip(part.inputs, inputs, strict=True)
            if spec and node.meta.get(ONLY_SAVED)
        ]
        self.schedule = Schedule(function, selector.fusion, saved=saved)
        selector.check_support(self.schedule)
        self.choices = selector.choose(self.schedule)

        in_place = [one for one in updates if one.is_partial or self._can_overwrite(one, sizes)]
        program = Program("sizes", "tensors")
        running.begin(program, selector.dispatcher.target)
        self.copied_back = [
            one for one in updates if one not in in_place or layouts[one.position].is_copied
        ]
        self._take_inputs(program, inputs, in_place, sizes)
        for spec in outputs:
            if spec.is_empty:
                empty = functools.partial(torch.empty, dtype=spec.torch_type, device=device)
                program.assign(buffer_of(spec.uid), call_of(empty, spec.dims))
        steps, given = [choice.step for choice in self.choices], [one.new.uid for one in in_place]
        donors = find_donors(self.schedule, saved, sizes)
        allocating.add_steps(program, self.schedule, steps, given, donors)
        for update in self.copied_back:
            program.add(
                "{0}.copy_({1}.view({0}.shape))", _changed(update), buffer_of(update.new.uid)
            )
        results = [
            Code(
                "{}.view(()).detach()" if tensor_of(node).dim() == 0 else "{}", buffer_of(spec.uid)
            )
            for node, spec in zip(part.outputs, outputs, strict=True)
        ]
        self._run = program.returning(results or Code("[]"))

    def _take_inputs(
        self,
        program: Program,
        inputs: Sequence[TensorSpec | None],
        in_place: Sequence[_Update],
        sizes: Sizes,
    ) -> None:
        """Only their own variables then hold them, so that each is freed after its last use."""
        for update in self.copied_back:
            program.assign(_changed(update), Code("tensors[{}]", update.position))
        for position, (node, spec) in enumerate(zip(self._part.inputs, inputs, strict=True)):
            if spec is None:
                continue
            tensor, found = Code("tensors[{}]", position), self._layouts[position]
            if found.is_copied:
                tensor = call_of(dense_in_order, tensor, found.order or ())
            if spec.is_pass_by_value:
                tensor = Code("{}.item()", tensor)
            # An input of rank 0, or one that repeats along an axis, has other dims in the IR.
            elif spec.dims != values_at(tensor_of(node).shape, sizes):
                reshaped = Code("{}.as_strided({}, {})", tensor, spec.dims, spec.strides)
                tensor = reshaped if self._has_steps_in_python else tensor
            program.assign(buffer_of(spec.uid), tensor)
        for update in in_place:
            program.assign(buffer_of(update.new.uid), buffer_of(update.old.uid))
        program.add("tensors.clear()")

    @property
    def _has_steps_in_python(self) -> bool:
        """A compiled kernel takes only an address."""
        return not all(isinstance(choice.step, CompiledStep) for choice in self.choices)

    @functools.cached_property
    def _inputs_by_storage(self) -> collections.Counter[torch.UntypedStorage]:
        return collections.Counter(tensor_of(node).untyped_storage() for node in self._part.inputs)

    def _can_overwrite(self, update: _Update, sizes: Sizes) -> bool:
        node = self._part.inputs[update.position]
        has_alias = self._inputs_by_storage[tensor_of(node).untyped_storage()] > 1
        if has_alias or self._layouts[update.position].is_copied:
            return False
        uids = update.old.uid, update.new.uid
        return self.schedule.why_not_overwritten(*uids, sizes, same_addresses=True) is None

    def at(self, sizes: Sizes) -> Run:
        return functools.partial(self._run, sizes)


def _changed(update: _Update) -> Variable:
    """The model's own tensor, into which the update is copied back."""
    return Variable(("changed", update.position))
