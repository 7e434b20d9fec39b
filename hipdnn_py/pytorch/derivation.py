"""From a forward graph, the pair of graphs that training needs.

Pointwise nodes and views run again in the backward graph, where they fuse. What that needs of any
other node's results, the forward graph keeps.
"""

import copy
import functools
import itertools
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from hipdnn_py import topology
from hipdnn_py.dtypes import WHOLE_NUMBER_TYPES, DataType
from hipdnn_py.errors import naming_node, require
from hipdnn_py.graph import Graph
from hipdnn_py.ir import layout
from hipdnn_py.ops.base import Input, NodeType, Output
from hipdnn_py.pytorch.gradients import Backward
from hipdnn_py.tensor import TensorAttributes
from hipdnn_py.topology import AnyNode

_RUN_AGAIN = (
    *(NodeType.POINTWISE, NodeType.BLOCK_SCALE_DEQUANTIZE),
    *(NodeType.RESHAPE, NodeType.TRANSPOSE, NodeType.SLICE),
)


class Pass(NamedTuple):
    graph: Graph
    inputs: Sequence[TensorAttributes | None]  # None for a buffer that it does not read.
    outputs: Sequence[TensorAttributes]
    kept: Sequence[int] = ()  # Which of its inputs and then outputs the backward pass takes.


class _Forward(NamedTuple):
    """A copy of the graph, and what its backward passes need of it."""

    nodes: list[AnyNode]
    inputs: list[TensorAttributes]
    varied: list[TensorAttributes]  # The inputs that need a gradient.
    results: list[TensorAttributes]  # The outputs, and then those intermediates.
    kept: list[int]

    def store_results(self) -> None:
        """Only after the gradients are derived, since their rules ask which tensors are virtual."""
        for tensor in self.results:
            tensor.set_output(True)


class _Backward(NamedTuple):
    nodes: list[AnyNode]
    of_outputs: list[TensorAttributes]
    of_inputs: list[TensorAttributes]


class Source:
    """A copy of a graph, so that the user's can change. Its methods take which inputs vary."""

    def __init__(
        self, graph: Graph, inputs: Sequence[TensorAttributes], outputs: Sequence[TensorAttributes]
    ) -> None:
        self._dispatcher, self._pins = graph._placed(), list(graph._pins)
        self._tune = graph._plan is not None and graph._plan.is_tuned
        for tensor in (*inputs, *outputs):
            require(
                isinstance(tensor, TensorAttributes), "inputs and outputs must be graph tensors"
            )
        snapshot = graph._meaning()  # A built graph means what it meant at its build.
        nodes = snapshot.running_order
        inputs = [snapshot.copies.get(tensor, tensor) for tensor in inputs]
        outputs = [snapshot.copies.get(tensor, tensor) for tensor in outputs]
        made = set(topology.tensors_of(nodes, Output))
        needed = [t for t in topology.tensors_of(nodes, Input) if t not in made]
        needed = [tensor for tensor in needed if not tensor.get_has_compile_time_constant()]
        for tensor in (*inputs, *outputs):
            require(not tensor.ragged_offset, f"{tensor._label} is ragged; use cu_seqlens instead")
        for tensor in needed:
            require(
                tensor in inputs, f"{tensor._label} is an input of the graph, and is not listed"
            )
        for tensor in inputs:
            require(tensor in needed, f"{tensor._label} is no input of the graph")
        for tensor in outputs:
            is_output = tensor in made and not tensor.is_virtual
            require(
                is_output,
                f"{tensor._label} is no output of the graph; call set_output(True) before build",
            )
        listed = [*inputs, *outputs]
        require(len(set(listed)) == len(listed), "a tensor is listed twice")
        self._nodes, self.inputs, self.outputs = copy.deepcopy((nodes, [*inputs], [*outputs]))

    def forward(self, wanted: Sequence[bool]) -> Pass:
        forward = self._forward(wanted)
        forward.store_results()
        graph = self._built(forward.nodes, self._pins)
        return Pass(graph, forward.inputs, forward.results, forward.kept)

    def backward(
        self, wanted: Sequence[bool], used: Sequence[bool], is_deterministic: bool
    ) -> Pass:
        """It takes what was kept, and then a gradient for each output that was `used`."""
        forward = self._forward(wanted)
        outputs = [*itertools.compress(forward.results, used)]
        backward = _derived(forward.nodes, forward.varied, outputs, is_deterministic)
        forward.store_results()
        known = [*forward.inputs, *forward.results]
        inputs = [*(known[at] for at in forward.kept), *backward.of_outputs]
        read = set(topology.tensors_of(backward.nodes))
        inputs_read = [tensor if tensor in read else None for tensor in inputs]
        return Pass(self._built(backward.nodes), inputs_read, backward.of_inputs)

    def _built(self, nodes: list[AnyNode], pins: Sequence[object] = ()) -> Graph:
        graph = Graph()
        graph._nodes, graph._pins = nodes, [*pins]  # type: ignore[list-item]
        backend, target, tier = (
            self._dispatcher.registry.backend,
            self._dispatcher.target,
            self._dispatcher.tier,
        )
        graph.build(backend=backend, tune=self._tune, target=target, tier=tier)
        return graph

    def _forward(self, wanted: Sequence[bool]) -> _Forward:
        """Which outputs will be used is not known yet, so it keeps enough for all of them."""
        nodes, inputs, outputs = copy.deepcopy((self._nodes, self.inputs, self.outputs))
        varied = [tensor for tensor, is_wanted in zip(inputs, wanted, strict=True) if is_wanted]
        backward = _derived(nodes, varied, outputs, is_deterministic=False)
        read = set(topology.tensors_of(backward.nodes, Input))
        saved = read.difference(topology.tensors_of(backward.nodes, Output), outputs)
        results = [*outputs, *(t for t in topology.tensors_of(nodes, Output) if t in saved)]
        kept = [at for at, tensor in enumerate([*inputs, *results]) if tensor in read]
        return _Forward(nodes, inputs, varied, results, kept)


def _derived(
    nodes: Sequence[AnyNode],
    varied: Sequence[TensorAttributes],
    outputs: Sequence[TensorAttributes],
    is_deterministic: bool,
) -> _Backward:
    """The nodes that lead from the gradients of `outputs` to those of `varied`."""
    types = {tensor.data_type for tensor in topology.tensors_of(nodes, Output)}
    wide = DataType.DOUBLE if DataType.DOUBLE in types else DataType.FLOAT
    backward = Backward(_depending_on(varied, nodes), wide, is_deterministic)
    of_outputs = [Graph.tensor_like(tensor, f"d({tensor.name})") for tensor in outputs]
    terms = {tensor: [seed] for tensor, seed in zip(outputs, of_outputs, strict=True)}
    for node in reversed(nodes):
        totals = {
            port: functools.reduce(backward.add, terms[tensor])
            for port, tensor in node._ports(Output).items()
            if tensor in terms and tensor in backward.varying
        }
        with naming_node(node._name):
            for tensor, term in backward.through(node, totals) if totals else ():
                terms.setdefault(tensor, []).append(term)
    of_inputs = []
    for tensor in varied:
        total = functools.reduce(backward.add, terms.get(tensor, [backward.identity(0.0)]))
        result = backward.identity(total).set_data_type(tensor.data_type).set_dim(tensor.dim)
        of_inputs.append(result.set_stride(layout.packed_like(tensor.dim, tensor.stride)))
        result.set_output(True)

    again = [node for node in nodes if node._node_type in _RUN_AGAIN]
    again = [n for n in again if all(t.is_virtual for t in n._ports(Output).values())]
    return _Backward(_needed_for(of_inputs, [*again, *backward._nodes]), of_outputs, of_inputs)


def _depending_on(
    tensors: Iterable[TensorAttributes], nodes: Sequence[AnyNode]
) -> set[TensorAttributes]:
    """Those tensors, and the results that follow from them and are not whole numbers."""
    found = set(tensors)
    for node in nodes:
        if not found.isdisjoint(node._ports(Input).values()):
            outputs = node._ports(Output).values()
            found.update(t for t in outputs if t.data_type not in WHOLE_NUMBER_TYPES)
    return found


def _needed_for(results: Collection[TensorAttributes], nodes: Sequence[AnyNode]) -> list[AnyNode]:
    needed, used = set(results), []
    for node in reversed(nodes):
        if not needed.isdisjoint(node._ports(Output).values()):
            needed.update(node._ports(Input).values())
            used.append(node)
    return used[::-1]
