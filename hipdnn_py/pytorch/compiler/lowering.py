"""From aten nodes to IR, by the table."""

from collections.abc import Sequence
from typing import Any

import attrs
import torch
from torch.fx import Node
from torch.fx.node import map_arg

from hipdnn_py.dtypes import DataType, as_data_type
from hipdnn_py.ir import layout
from hipdnn_py.ir.function import Function
from hipdnn_py.ir.primitives import Map, Origin, View, constant, copy
from hipdnn_py.ir.scalar.modes import PointwiseMode
from hipdnn_py.ir.scalar.variables import Variable
from hipdnn_py.ir.sizes import Dims, Size, Sizes
from hipdnn_py.ir.values import FULL_ALIGNMENT, TensorSpec
from hipdnn_py.ir.verifier import verify
from hipdnn_py.passes.fusion.operands import ROW_UNIT
from hipdnn_py.pytorch.compiler.aten.products import fast_order
from hipdnn_py.pytorch.compiler.aten.table import TABLE, aten
from hipdnn_py.pytorch.compiler.nodes import (
    example_of,
    is_getitem,
    readers_of,
    source_of,
    tensor_of,
    tensors_of,
)
from hipdnn_py.pytorch.compiler.settings import Flags
from hipdnn_py.pytorch.compiler.symbols import value_at, values_at
from hipdnn_py.pytorch.compiler.writer import Example, Value, Writer, leave_out

_MATMULS = aten.mm.default, aten.addmm.default
_LONG_ROW = 256  # Padding then adds little.


class Lowering:
    """One function of the IR. Declare its inputs, add its nodes, and then its outputs."""

    def __init__(self, device: torch.device, sizes: Sizes, flags: Flags) -> None:
        self._device, self._sizes = device, sizes
        self._writer = Writer(flags)
        self._builder = self._writer.builder
        self._values: dict[Node, Any] = {}  # A value, or a list for a node with several results.
        self._made_by: dict[int, Node] = {}  # By uid.
        self._stored: set[int] = set()  # The uids of results that are outputs as they are.

    def example(self, tensor: torch.Tensor) -> Example:
        shape, strides = (values_at(one, self._sizes) for one in (tensor.shape, tensor.stride()))
        return Example(shape, strides or (1,), as_data_type(tensor.dtype))

    def add_input(
        self, node: Node, strides: Dims | None = None, alignment: int = FULL_ALIGNMENT
    ) -> TensorSpec | None:
        """None if it is empty. Without `strides`, it has those that PyTorch expects."""
        example = self.example(tensor := tensor_of(node))
        if 0 in example.shape:
            self._values[node] = Value(constant(0), example.shape, example.data_type)
            return None
        strides = strides or example.strides
        dims = tuple(n if step else 1 for n, step in zip(example.dims, strides, strict=True))
        spec = attrs.evolve(
            self._builder.temporary(example.data_type, dims),
            name=node.name,
            strides=strides,
            alignment=alignment,
            is_virtual=False,
            is_pass_by_value=tensor.device != self._device,
        )
        self._values[node] = Value(self._builder.update(spec), example.shape, example.data_type)
        return spec

    def add(self, node: Node) -> None:
        if is_getitem(node):
            self._values[node] = self._argument(source_of(node))[node.args[1]]
            if self._values[node] is None and node.users and example_of(node) is not None:
                leave_out("a result that it did not ask for is used")
            return
        arguments, options = map_arg((node.args, node.kwargs), self._argument)
        writer, given = self._writer, example_of(node)
        results: Sequence[Any] = given if isinstance(given, Sequence) else [given]
        writer.results = [None if one is None else self.example(one) for one in results]
        tensors = (one for part in (node, *node.all_input_nodes) for one in tensors_of(part))
        has_doubles = any(
            one.dtype is torch.float64 for one in tensors if one.device == self._device
        )
        self._builder.float_type = DataType.DOUBLE if has_doubles else DataType.FLOAT
        self._builder.origin = Origin(node.name, len(self._values))

        first = len(self._builder.operations)
        found = TABLE[node.target].write(writer, *arguments, **options)
        pairs = zip(found if isinstance(found, list) else [found], writer.results, strict=True)
        values = [example and self._as_value(one, example) for one, example in pairs]
        if len(values) == 1 and values[0] and not values[0].is_uniform:
            values = [self._settled(values[0], node, first)]
        self._values[node] = values if isinstance(given, Sequence) else values[0]
        for operation in self._builder.operations[first:]:
            if not isinstance(operation, View):
                self._made_by |= dict.fromkeys(operation.output_uids, node)

    def _argument(self, node: Node) -> Any:
        """Views and numbers are written when they are first needed."""
        if isinstance(number := example_of(node), int | torch.SymInt):
            return value_at(number, self._sizes)
        if node not in self._values:
            self.add(node)
        return self._values[node]

    def _as_value(self, found: object, example: Example) -> Value | None:
        """With the rank and the type that PyTorch gives it."""
        if 0 in example.shape:
            return Value(constant(0), example.shape, example.data_type)
        if found is None:
            return None
        assert isinstance(found, Value | TensorSpec | Variable)
        value = found if isinstance(found, Value) else self._writer.value_of(found)
        if value.is_uniform and value.data_type is example.data_type:
            return attrs.evolve(value, shape=example.shape)
        spec = self._writer.own(value)
        dims = spec.with_rank(len(example.dims)).dims
        if (spec.dims, spec.data_type) != (dims, example.data_type):
            identity = PointwiseMode.IDENTITY
            spec = self._builder.map(identity, spec, data_type=example.data_type, dims=dims)
        assert layout.broadcasts_to(spec.dims, example.dims)
        return Value(spec, example.shape, example.data_type)

    def _settled(self, value: Value, node: Node, first: int) -> Value:
        """If a map makes it, that map rounds it too, and lays it out as its readers like it."""
        writer, spec = self._writer, value.spec
        match self._builder.operations[first:]:
            case [*_, Map() as formula, Map([exact], [rounded]) as last] if rounded is spec:
                is_rounding = formula.output is exact and last == copy(exact, rounded)
                replaced = 2 if is_rounding and formula.is_plain and exact.dims == spec.dims else 1
            case [*_, Map() as last] if last.output is spec:
                replaced = 1
            case _:
                return value
        if spec.dims == value.dims and any(_convolves(user, node) for user in node.users):
            order = fast_order(spec.dims, spec.strides)
            spec = self._builder.temporary(spec.data_type, spec.dims, order)
        elif _has_odd_rows(spec) and any(
            one.target in _MATMULS for one in (node, *readers_of(node))
        ):
            padded = self._builder.temporary(spec.data_type, spec.dims, spec.strides, ROW_UNIT)
            spec = self._builder.update(attrs.evolve(padded, owns_padding=True))
        maker = writer.take_back(replaced)[0]
        assert isinstance(maker, Map)
        instruction = attrs.evolve(maker.instruction, result_type=spec.data_type)
        self._builder.add(attrs.evolve(maker, outputs=(spec,), instruction=instruction))
        return attrs.evolve(value, spec=spec)

    def add_output(self, node: Node, has_own_layout: bool) -> TensorSpec:
        """It must follow its node at once, so that the kernel that computes it can write it."""
        value, example = self._values[node], self.example(tensor_of(node))
        spec: TensorSpec = value.spec
        maker = source_of(node) if is_getitem(node) else node
        strides = example.strides
        if has_own_layout and spec.dims == example.dims:
            row_unit = ROW_UNIT if spec.owns_padding else 1
            strides = tuple(layout.packed_like(spec.dims, spec.strides, row_unit))
        is_new = self._made_by.get(spec.uid) is maker and spec.uid not in self._stored
        if is_new and (spec.dims, spec.strides) == (example.dims, strides):
            self._stored.add(spec.uid)
            return spec
        return self.add_copy(node, strides)

    def stored(self, node: Node) -> TensorSpec:
        """The node's result as an output, just as its rule wrote it."""
        spec: TensorSpec = self._values[node].spec
        self._stored.add(spec.uid)
        return spec

    def add_copy(self, node: Node, strides: Dims, alignment: int = FULL_ALIGNMENT) -> TensorSpec:
        """An output with these strides."""
        value = self._argument(node)
        self._builder.origin = Origin(node.name, len(self._values))
        new = self._builder.temporary(value.data_type, value.dims)
        output = attrs.evolve(new, strides=strides, alignment=alignment, is_virtual=False)
        if not output.is_empty:
            self._builder.add(copy(self._writer.own(value), self._builder.update(output)))
        return output

    def finish(self) -> Function:
        return verify(self._builder.finish().with_virtual(self._stored, is_virtual=False))


def _convolves(user: Node, node: Node) -> bool:
    return user.target is aten.convolution.default and node in user.args[:2]


def _has_odd_rows(spec: TensorSpec) -> bool:
    """As the logits of many vocabularies have. Padded, they suit the fast matmuls."""
    length = spec.dims[-1]
    if isinstance(length, Size) or length < _LONG_ROW or length % ROW_UNIT == 0:
        return False
    return spec.torch_type.itemsize == 2 and spec.strides[-1] == 1
