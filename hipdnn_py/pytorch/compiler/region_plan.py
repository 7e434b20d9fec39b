"""One build of a region: its function in the IR, its kernels, and where its tensors go."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch.fx import Node

from hipdnn_py.dispatch.selection import Selector
from hipdnn_py.ir import layout
from hipdnn_py.ir.function import Function
from hipdnn_py.ir.sizes import Sizes, function_of
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.passes.fusion.schedule import Schedule
from hipdnn_py.pytorch.compiler.input_layouts import Layouts, dense_in_order
from hipdnn_py.pytorch.compiler.lowering import Lowering
from hipdnn_py.pytorch.compiler.nodes import shares_memory, source_of, tensor_of
from hipdnn_py.pytorch.compiler.partition import Part
from hipdnn_py.pytorch.compiler.settings import Flags
from hipdnn_py.pytorch.compiler.symbols import values_at
from hipdnn_py.runtime.allocating import AllocatingPlan
from hipdnn_py.runtime.pack import BoundBuffers

Run = Callable[[list[torch.Tensor]], list[torch.Tensor]]  # It empties the list that it gets.


class _Update(NamedTuple):
    """Of an input that the model changes."""

    position: int
    old: TensorSpec
    new: TensorSpec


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
        if node in mutations:
            position, source = part.inputs.index(source_of(node)), node.args[1]
            old = inputs[position]
            assert old is not None and isinstance(source, Node)
            new = lowering.add_copy(source, old.strides, old.alignment)
            updates.append(_Update(position, old, new))
            continue
        lowering.add(node)
        if node in part.outputs:
            outputs.append(lowering.add_output(node, has_own_layout=part.outputs[node]))
    return _Lowered(lowering.finish(), inputs, outputs, updates)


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
        self._part, self._device, self._layouts = part, device, layouts
        function, inputs, outputs, updates = _lowered(part, Lowering(device, sizes, flags), layouts)
        self.schedule = Schedule(function, selector.fusion)
        selector.check_support(self.schedule)
        self.choices = selector.choose(self.schedule)

        in_place = [one for one in updates if self._can_overwrite(one, sizes)]
        self._copied_back = [(one.position, one.new.uid) for one in updates if one not in in_place]
        steps, given = [choice.step for choice in self.choices], [one.new.uid for one in in_place]
        self._plan = AllocatingPlan(self.schedule, steps, given, device)

        present = [(position, spec) for position, spec in enumerate(inputs) if spec]
        self._places = [(position, spec.uid) for position, spec in present]
        self._places += [(one.position, one.new.uid) for one in in_place]
        self._host_scalars = [spec.uid for _, spec in present if spec.is_pass_by_value]
        # An input of rank 0, or one that repeats along an axis, has other dims in the IR.
        shapes = [values_at(tensor_of(node).shape, sizes) for node in part.inputs]
        reshaped = [
            (at, spec.dims, spec.strides) for at, spec in present if spec.dims != shapes[at]
        ]
        self._reshaped_at = function_of(reshaped)

        has_rank_0 = [tensor_of(node).dim() == 0 for node in part.outputs]
        self._outputs = list(zip([spec.uid for spec in outputs], has_rank_0, strict=True))
        self._empty_at = function_of([(s.uid, s.dims, s.torch_type) for s in outputs if s.is_empty])

    def _can_overwrite(self, update: _Update, sizes: Sizes) -> bool:
        inputs = self._part.inputs
        node = inputs[update.position]
        has_alias = any(shares_memory(node, other) for other in inputs if other is not node)
        if has_alias or self._layouts[update.position].is_copied:
            return False
        uids = update.old.uid, update.new.uid
        return self.schedule.why_not_overwritten(*uids, sizes, same_addresses=True) is None

    def at(self, sizes: Sizes) -> Run:
        run_steps = self._plan.at(sizes)
        reshaped, empty = self._reshaped_at(sizes), self._empty_at(sizes)
        copied = [(at, one.order or ()) for at, one in enumerate(self._layouts) if one.is_copied]

        def run(tensors: list[torch.Tensor]) -> list[torch.Tensor]:
            changed = [(tensors[position], uid) for position, uid in self._copied_back]
            for position, order in copied:
                tensors[position] = dense_in_order(tensors[position], order)
            for position, dims, strides in reshaped:
                tensors[position] = tensors[position].as_strided(dims, strides)
            buffers: BoundBuffers = {uid: tensors[position] for position, uid in self._places}
            tensors.clear()
            for uid in self._host_scalars:
                buffers[uid] = buffers[uid].item()
            for uid, dims, dtype in empty:
                buffers[uid] = torch.empty(dims, dtype=dtype, device=self._device)
            run_steps(buffers)
            for destination, uid in changed:
                destination.copy_(buffers[uid].view(destination.shape))
            return [
                buffers[uid].view(()).detach() if has_rank_0 else buffers[uid]
                for uid, has_rank_0 in self._outputs
            ]

        return run
