"""Which nodes of an aten graph we take, and why not the others."""

import torch
from torch.fx import Graph, Node
from torch.fx.node import map_arg

from hipdnn_py.dispatch.selection import Selector
from hipdnn_py.dtypes import FLOAT_TYPES, INTEGER_TYPES, TORCH_TYPES, DataType
from hipdnn_py.errors import HipdnnError
from hipdnn_py.ir.sizes import Sizes
from hipdnn_py.passes.fusion.schedule import Fusion, Schedule
from hipdnn_py.pytorch.compiler.aten.table import TABLE, aten
from hipdnn_py.pytorch.compiler.lowering import Lowering
from hipdnn_py.pytorch.compiler.nodes import (
    example_of,
    is_getitem,
    source_of,
    tensor_of,
    tensors_of,
)
from hipdnn_py.pytorch.compiler.partition import Objections
from hipdnn_py.pytorch.compiler.settings import Flags
from hipdnn_py.pytorch.compiler.symbols import value_at, values_at
from hipdnn_py.pytorch.compiler.writer import leave_out

_TYPES = {TORCH_TYPES[one] for one in (*FLOAT_TYPES, *INTEGER_TYPES, DataType.BOOLEAN)}


class Support:
    """It tries each node alone, at the sizes of the tracer's examples."""

    def __init__(self, device: torch.device, hints: Sizes, selector: Selector) -> None:
        self._device, self._hints, self._selector = device, hints, selector
        self._by_call: dict[str, str | None] = {}  # A model repeats its layers.

    def objections_in(self, graph: Graph) -> Objections:
        ops = (node for node in graph.nodes if node.op == "call_function" and not is_getitem(node))
        return {node.name: reason for node in ops if (reason := self._objection_to(node))}

    def _objection_to(self, node: Node) -> str | None:
        """None if we take it."""
        is_mutation = node.target is aten.copy_.default
        if node.target not in TABLE and not is_mutation:
            return "we have no such op"
        if node.target is aten.index_copy_.default and len(source_of(node).users) > 1:
            return "another op must first read the tensor that it changes"
        try:
            takes_empty_tensors = not is_mutation and TABLE[node.target].takes_empty_tensors
            for part in (node, *node.all_input_nodes):
                self._check_example(part, part is node, takes_empty_tensors)
            if is_mutation:
                return self._objection_to_mutation(node)
        except HipdnnError as failure:
            return failure.err_msg
        arguments = map_arg((node.args, node.kwargs), self._described)
        call = repr([node.target, arguments, self._described(node), *map(_use_of, node.users)])
        if call not in self._by_call:
            self._by_call[call] = self._objection_from_trial(node)
        return self._by_call[call]

    def _check_example(self, node: Node, is_result: bool, takes_empty_tensors: bool) -> None:
        example = example_of(node)
        if isinstance(example, int | torch.SymInt) and not is_result:
            value_at(example, self._hints)
        elif not tensors_of(node):
            leave_out("one of its numbers is known only when it runs")
        for tensor in tensors_of(node):
            is_host_scalar = tensor.is_cpu and tensor.dim() == 0 and not is_result
            if tensor.device != self._device and not is_host_scalar:
                leave_out(f"it has a tensor on {tensor.device}")
            if tensor.dtype not in _TYPES:
                leave_out(f"it has a tensor of type {tensor.dtype}")
            if tensor.layout is not torch.strided or tensor.is_nested or tensor.is_neg():
                leave_out("it has a tensor that is sparse, nested or lazily negated")
            values_at(tensor.stride(), self._hints)
            if 0 in values_at(tensor.shape, self._hints) and not takes_empty_tensors:
                leave_out("it has an empty tensor")

    def _objection_to_mutation(self, node: Node) -> str | None:
        """PyTorch ends a graph with a copy into each input that the model has changed."""
        destination, source = (tensor_of(one) for one in node.args[:2] if isinstance(one, Node))
        is_plain = (destination.dtype, destination.device) == (source.dtype, source.device)
        is_plain &= self._shape(destination) == self._shape(source)
        if source_of(node).op != "placeholder" or node.users or not is_plain:
            return "it is no plain update of an input"
        return None

    def _shape(self, tensor: torch.Tensor) -> tuple[int, ...]:
        return values_at(tensor.shape, self._hints)

    def _described(self, node: Node) -> str:
        if isinstance(number := example_of(node), int | torch.SymInt):
            return repr(value_at(number, self._hints))
        tensors = [
            (self._shape(one), values_at(one.stride(), self._hints), one.dtype, one.device)
            for one in tensors_of(node)
        ]
        return repr(tensors)

    def _objection_from_trial(self, node: Node) -> str | None:
        lowering = Lowering(self._device, self._hints, Flags.now(self._device))
        try:
            for given in filter(tensors_of, node.all_input_nodes):
                lowering.add_input(given)
            for part in (node, *filter(is_getitem, node.users)):
                lowering.add(part)
            if not TABLE[node.target].is_view:
                self._selector.check_support(Schedule(lowering.finish(), Fusion.NONE))
        except HipdnnError as failure:
            return failure.err_msg
        return None


def _use_of(user: Node) -> object:
    return user.args[1] if is_getitem(user) and user.users else None
