"""What building a region yields: its schedule, its kernels, and the specs of its tensors."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch.fx import Node

from hipdnn_py.dispatch.dispatcher import Choice
from hipdnn_py.dispatch.selection import Selector
from hipdnn_py.ir import layout
from hipdnn_py.ir.sizes import Sizes
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.passes.fusion.schedule import Schedule
from hipdnn_py.pytorch.compiler.aten.table import aten
from hipdnn_py.pytorch.compiler.input_layouts import Layouts
from hipdnn_py.pytorch.compiler.lowering import Lowering
from hipdnn_py.pytorch.compiler.nodes import source_of, tensor_of
from hipdnn_py.pytorch.compiler.partition import ONLY_SAVED, Part
from hipdnn_py.pytorch.compiler.settings import Flags


class Update(NamedTuple):
    """Of an input that the model changes."""

    position: int
    old: TensorSpec
    new: TensorSpec
    is_partial: bool = False  # Then `new` must have the memory of `old`.


class Interface(NamedTuple):
    inputs: list[TensorSpec | None]  # None for an empty one.
    outputs: list[TensorSpec]
    updates: list[Update]
    saved: list[int]  # The uids of the inputs that nothing needs after this region.


class RegionBuild(NamedTuple):
    interface: Interface
    schedule: Schedule
    choices: Sequence[Choice]


def build_region(
    part: Part,
    device: torch.device,
    layouts: Layouts,
    flags: Flags,
    sizes: Sizes,
    selector: Selector,
) -> RegionBuild:
    lowering = Lowering(device, sizes, flags)
    interface = _lower(part, lowering, layouts)
    schedule = Schedule(lowering.finish(), selector.fusion, saved=interface.saved)
    selector.check_support(schedule)
    return RegionBuild(interface, schedule, selector.choose(schedule))


def _lower(part: Part, lowering: Lowering, layouts: Layouts) -> Interface:
    inputs, saved = [], []
    for node, (order, alignment, _, row_unit) in zip(part.inputs, layouts, strict=True):
        dims = lowering.example(tensor_of(node)).dims
        strides = None if order is None else tuple(layout.packed_like(dims, order, row_unit))
        inputs.append(spec := lowering.add_input(node, strides, alignment))
        if spec and node.meta.get(ONLY_SAVED):
            saved.append(spec.uid)
    outputs, updates, mutations = [], [], set(part.mutations)
    for node in part.nodes:
        if node.target is not aten.copy_.default:
            lowering.add(node)
        if node in part.outputs:
            outputs.append(lowering.add_output(node, has_own_layout=part.outputs[node]))
        if node in mutations:
            position = part.inputs.index(source_of(node))
            updates.append(_update_by(node, position, inputs[position], lowering))
    return Interface(inputs, outputs, updates, saved)


def _update_by(node: Node, position: int, old: TensorSpec | None, lowering: Lowering) -> Update:
    assert old is not None
    if node.target is not aten.copy_.default:
        return Update(position, old, lowering.stored(node), is_partial=True)
    source = node.args[1]
    assert isinstance(source, Node)
    return Update(position, old, lowering.add_copy(source, old.strides, old.alignment))
