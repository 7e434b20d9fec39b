"""A copy of a graph's nodes and tensors, to validate and lower. Later edits cannot reach it."""

import functools
from collections.abc import Callable, Sequence
from typing import TypeVar

import attrs
import torch

from hipdnn_py.dtypes import PACKED_TYPES, DataType
from hipdnn_py.errors import ErrorCode, naming_node, require
from hipdnn_py.ir import sizes
from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.function import Function
from hipdnn_py.ir.primitives import Map, Operation, Origin
from hipdnn_py.ir.sizes import Sizes
from hipdnn_py.ir.sizes.variants import Variants
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.ir.verifier import verify
from hipdnn_py.ops import topology
from hipdnn_py.ops.attributes import GraphAttributes
from hipdnn_py.ops.base import AnyNode
from hipdnn_py.ops.inference import Copies
from hipdnn_py.passes.fusion.schedule import Fusion, Schedule
from hipdnn_py.passes.gradient import expand_gradients
from hipdnn_py.tensor import TensorAttributes, spec_of

_ONLY_QUANTIZED = (*PACKED_TYPES, DataType.FP8_E8M0)

T = TypeVar("T")


class OperationGraph:
    def __init__(self, settings: GraphAttributes, nodes: Sequence[AnyNode]) -> None:
        self.settings = GraphAttributes().fill_missing_properties(settings)
        self.copies = Copies()
        self.nodes = self.copies.of_nodes(nodes, settings)
        self._schedules: dict[Fusion, Schedule] = {}
        self._originals = {copy: original for original, copy in self.copies.items()}
        # In a trace its sizes are the trace's, and it is built like any graph that has none.
        self.symbols = {} if sizes.is_tracing() else sizes.symbols_in(self._holders_of_sizes())
        # Validation decides by the hints, so each variant starts from what the user stated.
        self.as_stated = Copies().of_nodes(self.nodes, settings) if self.symbols else self.nodes

    @property
    def hints(self) -> dict[str, int]:
        return {name: symbol.hint for name, symbol in self.symbols.items()}

    def _fields_with_sizes(self) -> list[tuple[object, str]]:
        nodes = [part for node in self.nodes for part in (node, *node.inner_nodes())]
        records = [node.attributes for node in nodes]
        options = [(one, field.name) for one in records for field in attrs.fields(type(one))]
        return options + [(t, name) for t in self._originals for name in ("dim", "stride", "value")]

    def _holders_of_sizes(self) -> list[object]:
        return [getattr(record, name) for record, name in self._fields_with_sizes()]

    def at(self, values: Sizes) -> "OperationGraph":
        """A valid graph with these values for its sizes. They may be those of a trace."""
        if not self.symbols:
            return self
        graph = OperationGraph(self.settings, self.as_stated)
        for record, name in graph._fields_with_sizes():
            old = getattr(record, name)
            if (new := sizes.at_sizes(old, values)) is not old:
                setattr(record, name, new)
        graph.symbols = {}
        pairs = zip(topology.tensors_of(graph.nodes), topology.tensors_of(self.nodes), strict=True)
        graph._originals |= {tensor: self._originals[own] for tensor, own in pairs}
        return graph.validate()

    @property
    def at_hints(self) -> "OperationGraph":
        return self.at(self.hints)

    def ask(self, question: Callable[["OperationGraph"], T]) -> T:
        """In a trace at the hints, since a graph with sizes has other kernels than one without."""
        if not self.symbols:
            return question(self)
        return Variants(lambda values: question(self.at(values))).at(self.hints)

    def validate(self) -> "OperationGraph":
        """Checks and completes the copies. All that follows needs this first."""
        with sizes.estimating():
            self._running_order = topology.validate(self.nodes, self.settings.strict_hipdnn)
        topology.assign_uids(topology.tensors_of(self.nodes))
        return self

    @functools.cached_property
    def specs(self) -> dict[TensorAttributes, TensorSpec]:
        """The value of each of the user's tensors."""
        return {self._originals[t]: spec_of(t) for t in topology.tensors_of(self._running_order)}

    @property
    def outputs(self) -> list[int]:
        """The uids of the results that have a buffer. No operation defines the empty ones."""
        return [t.get_uid() for t in topology.outputs_of(self.nodes) if not t.is_virtual]

    @functools.cached_property
    def function(self) -> Function:
        """A graph may be valid and yet ask for what no backend has. This refuses it."""
        builder = Builder(Function((), {spec.uid: spec for spec in self.specs.values()}))
        positions = {node: position for position, node in enumerate(self.nodes)}
        for node in self._running_order:
            builder.origin, first = Origin(node.name, positions[node]), len(builder.operations)
            missing = node.unimplemented_options()
            with naming_node(node.name):
                if not missing and any(result.get_volume() for result in node.outputs().values()):
                    node.lower(builder)
                    missing = _unimplemented_results(builder.operations[first:])
                message = f"not implemented: {', '.join(missing)}"
                require(not missing, message, ErrorCode.GRAPH_NOT_SUPPORTED)
        return verify(expand_gradients(builder.finish()))

    def schedule(self, fusion: Fusion = Fusion.FULL) -> Schedule:
        if fusion not in self._schedules:
            self._schedules[fusion] = Schedule(self.function, fusion)
        return self._schedules[fusion]

    def default_device(self) -> torch.device:
        """That of the `tensor_like` buffers, else the current GPU, else the CPU."""
        homes = {
            tensor.device: spec.name
            for tensor, spec in self.specs.items()
            if tensor.device and tensor.device.type != "meta" and not spec.is_pass_by_value
        }
        found = ", ".join(f"{name!r} on {device}" for device, name in homes.items())
        require(len(homes) <= 1, f"the tensors must be on one device, but there are {found}")
        return next(iter(homes), torch.device("cuda" if torch.cuda.is_available() else "cpu"))


def _unimplemented_results(operations: Sequence[Operation]) -> list[str]:
    maps = [one for one in operations if isinstance(one, Map)]
    return [
        f"writing {one.output.data_type.name} other than by block_scale_quantize"
        for one in maps
        if one.output.data_type in _ONLY_QUANTIZED
    ]
