"""From the calls that a script made to a graph of ours.

A script describes an op's results after the call, and what it says decides which nodes we add. So
a call is first kept as a record, and the records are translated when the graph is validated.
"""

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from hipdnn_py.cudnn.enums import as_type, data_type, native_type, tensor_reordering
from hipdnn_py.cudnn.errors import supported_if
from hipdnn_py.cudnn.nodes import Node
from hipdnn_py.cudnn.tensors import Layout, tensor
from hipdnn_py.dtypes import DataType
from hipdnn_py.errors import ErrorCode, require
from hipdnn_py.graph import Graph
from hipdnn_py.ir import layout
from hipdnn_py.ops.attributes import keywords_of
from hipdnn_py.ops.base import AnyNode, check_addressable
from hipdnn_py.ops.inference import infer
from hipdnn_py.ops.pointwise_graph import PointwiseGraph
from hipdnn_py.tensor import TensorAttributes

# A call's arguments and results, by our keywords. The tensors are still the script's.
Options = dict[str, Any]
# The strides that cuDNN gives a result, from its dims, the operands and the call's options.
Convention = Callable[[Sequence[int], Sequence[Layout], Options], Sequence[int]]


class Op(NamedTuple):
    """One of cuDNN's methods, in terms of one of our ops.

    `required` and `optional` list its parameters in order, as `theirs=ours` where the names differ.
    A required tensor that may be None ends in a question mark.
    Their types, defaults and docs are those of our op's attributes.
    """

    node: type[AnyNode]
    required: str
    optional: str
    strides: Convention = lambda dims, *_: layout.row_major(dims)
    results: Mapping[str, str] = {}  # If not as ours: their ports, and their names' suffixes.
    operand_suffixes: Sequence[str] = ()  # For the names of operands that have none.
    without_effect: Sequence[str] = ()
    prepare: Callable[[Options], None] | None = None  # Checks and rewrites them, in the call.
    add: Callable[["Translation", "Call"], None] | None = None  # If `add_call` is not enough.
    ours: str = ""  # Our method that does the same, if it is not the node's own.


class Call(NamedTuple):
    op: Op
    options: Options
    operands: Sequence[tensor]
    results: Sequence[tensor]
    node: Node  # The same, as the script sees it.


class ScoreCalls(NamedTuple):
    """What a script's score modifier did."""

    scores: tensor
    calls: Sequence[Call]
    result: tensor


ScoreMod = Callable[[Layout], ScoreCalls]


class Numerics(NamedTuple):
    """What sets one plan's graph apart from another's."""

    is_exact: bool = False  # Float32 products do without TF32.
    is_deterministic: bool = False
    is_batch_invariant: bool = False


class Translation:
    """Adds the calls to an empty graph. A virtual tensor's strides are ours to choose."""

    def __init__(
        self,
        graph: Graph,
        calls: Sequence[Call],
        numerics: Numerics,
        overrides: Mapping[int, Layout],
    ) -> None:
        self.graph, self._numerics, self._overrides = graph, numerics, overrides
        self._receiver: PointwiseGraph = graph  # Or a score modifier's.
        self.natives: dict[tensor, TensorAttributes] = {}  # Our tensor for each of the script's.
        self.buffers: dict[tensor, TensorAttributes] = {}  # Where that is only a view of one.
        self.layouts: dict[tensor, Layout] = {}  # Of results, as cuDNN would have them.
        for call in calls:
            (call.op.add or Translation.add_call)(self, call)
            self._lay_out_results(call)
        taken = {given.uid for given in self.natives}
        unknown = overrides.keys() - taken
        require(not unknown, f"the overrides have uids of no tensor: {sorted(unknown)}")
        free = (uid for uid in itertools.count(1) if uid not in taken)
        for given, native in self.natives.items():
            self.buffers.get(given, native).uid = next(free) if given.uid is None else given.uid
        graph.build_operation_graph()

    def publish(self, *, with_uids: bool) -> None:
        """Lets the getters of the script's tensors give what was inferred."""
        for given, native in self.natives.items():
            given.inferred_layout = self.layouts.get(given, Layout(native.dim, native.stride))
            if given not in self.buffers:
                given.inferred_type = as_type(native.data_type)
            if with_uids:
                given.uid = self.buffers.get(given, native).uid

    def add_call(self, call: Call, **changes: object) -> None:
        keywords = keywords_of(call.op.node.attributes_class())
        if "allow_tf32" in keywords:
            changes["allow_tf32"] = not self._numerics.is_exact
        if "deterministic_algorithm" in keywords and self._numerics.is_deterministic:
            changes["deterministic_algorithm"] = True
        self.add(call.op.node.method, **call.options | changes)

    def add(self, method: str, *operands: object, **options: object) -> object:
        """Calls a method of our graph, and infers its results for good."""
        supported_if(
            hasattr(self._receiver, method), f"a score modifier cannot hold a {method} node"
        )
        options = {
            key: self._converted(value) for key, value in options.items() if value is not None
        }
        result = getattr(self._receiver, method)(*map(self._converted, operands), **options)
        if self._receiver is self.graph:
            node = self.graph.nodes[-1]
            with node.naming():
                node.prepare()
                for operand in node.inputs().values():
                    if not operand.is_virtual:
                        check_addressable(operand.fill_from_context(self.graph))
            infer(node)
            node.stated_compute_type = node.attributes.compute_data_type
        return result

    def step(self, method: str, *operands: object, to: DataType = DataType.FLOAT) -> object:
        """A pointwise op whose result has this type, whatever the graph's intermediate type is."""
        return self.add(method, *operands, output_0=TensorAttributes(is_virtual=True, data_type=to))

    def add_score_mod(
        self, score_mod: ScoreMod | None, graph: PointwiseGraph, scores: TensorAttributes
    ) -> TensorAttributes:
        if score_mod is None:
            return scores
        traced = score_mod(Layout(scores.dim, scores.stride))
        self.natives[traced.scores], self._receiver = scores, graph
        for call in traced.calls:
            self.add_call(call)
        self._receiver = self.graph
        return self.native(traced.result)

    def layout_of(self, given: tensor) -> Layout:
        if given in self.layouts:
            return self.layouts[given]
        if given.uid is None or given.uid not in self._overrides:
            return Layout(given.dim, given.stride)
        dim, stride = self._overrides[given.uid]
        if given.ragged_offset and (len(dim), len(stride)) == (4, 3):
            # The strides are those of its buffer, which is [tokens, heads, head dim].
            token, head, column = stride
            stride = (dim[2] * token, head, token, column)
        return Layout(dim, stride)

    def native(self, given: tensor) -> TensorAttributes:
        if given not in self.natives:
            reordering = given.reordering_type
            supported_if(
                given.is_virtual or reordering is tensor_reordering.NONE,
                f"tensor {given.name!r}: the reordering {reordering.name} is not implemented here",
            )
            self.natives[given] = self.new_native(given)
        return self.natives[given]

    def new_native(self, given: tensor) -> TensorAttributes:
        supported_if(given.vector_count == 1, f"tensor {given.name!r}: vectors are not implemented")
        dim, stride = self.layout_of(given)
        require(
            not (dim and stride) or len(dim) == len(stride),
            f"tensor {given.name!r} has dims {dim} and strides {stride}; each dim needs one stride",
            ErrorCode.ATTRIBUTE_NOT_SET,
        )
        offsets = None if given.is_virtual else given.ragged_offset
        return TensorAttributes(
            name=given.name,
            data_type=native_type(given.data_type),
            dim=dim,
            stride=() if given.is_virtual else stride,
            is_virtual=given.is_virtual,
            alignment=given.alignment,
            ragged_offset=self.native(offsets) if offsets else None,
            ragged_offset_multiplier=given.ragged_offset_multiplier if offsets else 1,
            is_open_ended=offsets is not None,
            is_pass_by_value=given.is_pass_by_value,
            value=given.value,
        )

    def _converted(self, value: object) -> object:
        if isinstance(value, tuple | list):
            return type(value)(map(self._converted, value))
        if isinstance(value, data_type):
            return native_type(value)
        return self.native(value) if isinstance(value, tensor) else value

    def _lay_out_results(self, call: Call) -> None:
        """Gives them cuDNN's strides, unless they have their own."""
        operands = [self.layout_of(operand) for operand in call.operands]
        for result in call.results:
            native, stated = self.natives[result], self.layout_of(result)
            dim = stated.dim or native.dim
            stride = stated.stride or call.op.strides(dim, operands, call.options)
            self.layouts[result] = Layout(dim, stride)
            if not native.is_virtual:
                native.stride = list(stride)
