"""One build of a region as a generated function, which finds memory and launches the kernels."""

import collections
import functools
from collections.abc import Callable, Sequence

import torch

from hipdnn_py.dispatch.gpu_step import buffer_of
from hipdnn_py.dispatch.launches import CompiledStep
from hipdnn_py.dispatch.target import Target
from hipdnn_py.ir.sizes import Sizes
from hipdnn_py.ir.sizes.programs import Code, Program, Variable, call_of
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.pytorch.compiler.input_layouts import Layouts, dense_in_order
from hipdnn_py.pytorch.compiler.nodes import tensor_of
from hipdnn_py.pytorch.compiler.partition import Part
from hipdnn_py.pytorch.compiler.region_build import RegionBuild, Update
from hipdnn_py.pytorch.compiler.symbols import values_at
from hipdnn_py.runtime import allocating, running
from hipdnn_py.runtime.donors import find_donors

Run = Callable[[list[torch.Tensor]], list[torch.Tensor]]  # It empties the list that it gets.


class RegionPlan:
    """It serves all the sizes that pass the guards of its trace."""

    def __init__(
        self, part: Part, layouts: Layouts, sizes: Sizes, build: RegionBuild, target: Target
    ) -> None:
        self._part, self._layouts = part, layouts
        (inputs, outputs, updates, saved), self.schedule, self.choices = build

        in_place = [one for one in updates if one.is_partial or self._can_overwrite(one, sizes)]
        program = Program("sizes", "tensors")
        running.begin(program, target)
        self.copied_back = [
            one for one in updates if one not in in_place or layouts[one.position].is_copied
        ]
        self._take_inputs(program, inputs, in_place, sizes)
        for spec in outputs:
            if spec.is_empty:
                empty = functools.partial(torch.empty, dtype=spec.torch_type, device=target.device)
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
        in_place: Sequence[Update],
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

    @functools.cached_property
    def _has_steps_in_python(self) -> bool:
        """A compiled kernel takes only an address."""
        return not all(isinstance(choice.step, CompiledStep) for choice in self.choices)

    @functools.cached_property
    def _inputs_by_storage(self) -> collections.Counter[torch.UntypedStorage]:
        return collections.Counter(tensor_of(node).untyped_storage() for node in self._part.inputs)

    def _can_overwrite(self, update: Update, sizes: Sizes) -> bool:
        node = self._part.inputs[update.position]
        has_alias = self._inputs_by_storage[tensor_of(node).untyped_storage()] > 1
        if has_alias or self._layouts[update.position].is_copied:
            return False
        uids = update.old.uid, update.new.uid
        return self.schedule.why_not_overwritten(*uids, sizes, same_addresses=True) is None

    def at(self, sizes: Sizes) -> Run:
        return functools.partial(self._run, sizes)


def _changed(update: Update) -> Variable:
    """The model's own tensor, into which the update is copied back."""
    return Variable(("changed", update.position))
