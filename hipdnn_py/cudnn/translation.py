"""From the calls that a script made to a graph of ours."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from hipdnn_py.cudnn.enums import as_type, data_type, native_type, tensor_reordering
from hipdnn_py.cudnn.errors import supported_if
from hipdnn_py.cudnn.tensors import Layout, tensor
from hipdnn_py.errors import ErrorCode, require
from hipdnn_py.graph import Graph
from hipdnn_py.ops import topology
from hipdnn_py.ops.pointwise_graph import PointwiseGraph
from hipdnn_py.tensor import TensorAttributes

# From an output's dims, the strides that cuDNN gives it.
Convention = Callable[[Sequence[int]], Sequence[int]]
# An op as it was called. It is translated late, since scripts describe its results afterwards.
Call = Callable[["Translation"], None]


class Variant(NamedTuple):
    """What sets one plan's graph apart from another's."""

    is_exact: bool = False  # Float32 products do without TF32.
    is_deterministic: bool = False


class Translation:
    """Each of the script's tensors gets a twin. A virtual one's strides are ours to choose."""

    def __init__(
        self,
        name: str,
        types: Mapping[str, data_type],
        calls: Sequence[Call],
        variant: Variant,
        overrides: Mapping[int, Layout],
    ) -> None:
        self.graph = Graph(name=name, **{k: native_type(t) for k, t in types.items()})  # type: ignore[arg-type]
        self.variant, self._overrides = variant, overrides
        self.builder: PointwiseGraph = self.graph  # Or a score modifier's.
        self.twins: dict[tensor, TensorAttributes] = {}
        self.buffers: dict[tensor, TensorAttributes] = {}  # Where the twin is only a view of one.
        self.layouts: dict[tensor, Layout] = {}  # As cuDNN would have them.
        for call in calls:
            call(self)
        self._assign_uids()
        unknown = overrides.keys() - {given.uid for given in self.twins}
        require(not unknown, f"the overrides have uids of no tensor: {sorted(unknown)}")
        self.graph.build_operation_graph()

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

    def twin_of(self, given: tensor) -> TensorAttributes:
        if given not in self.twins:
            reordering = given.reordering_type
            supported_if(
                given.is_virtual or reordering is tensor_reordering.NONE,
                f"tensor {given.name!r}: the reordering {reordering.name} is not implemented here",
            )
            self.twins[given] = self.new_twin(given)
        return self.twins[given]

    def new_twin(self, given: tensor) -> TensorAttributes:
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
            ragged_offset=self.twin_of(offsets) if offsets else None,
            is_open_ended=offsets is not None,
            is_pass_by_value=given.is_pass_by_value,
            value=given._value,
        )

    def add(self, op: str, *operands: Any, **options: Any) -> Any:
        """Calls a method of our graph with twins for tensors, and infers its results."""
        supported_if(hasattr(self.builder, op), f"a score modifier cannot hold a {op} node")
        options = {key: self._native(value) for key, value in options.items() if value is not None}
        result = getattr(self.builder, op)(*map(self._native, operands), **options)
        if self.builder is self.graph:
            topology.infer(self.graph._nodes[-1])
        return result

    def settle(self, output: tensor, convention: Convention) -> None:
        """Gives an op's result cuDNN's strides, unless it has its own."""
        twin = self.twins[output]
        if self.builder is self.graph:
            dim = self.layout_of(output).dim or twin.dim
            stride = self.layout_of(output).stride or convention(dim)
            self.layouts[output] = Layout(dim, stride)
            if not twin.is_virtual:
                twin.set_stride(stride)

    def write_back(self, *, with_uids: bool) -> None:
        for given, twin in self.twins.items():
            given._inferred = self.layouts.get(given, Layout(twin.dim, twin.stride))
            if given not in self.buffers:
                given._inferred_type = as_type(twin.data_type)
            if with_uids:
                given.uid = self.buffers.get(given, twin).uid

    def _native(self, value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(self._native, value))
        if isinstance(value, data_type):
            return native_type(value)
        return self.twin_of(value) if isinstance(value, tensor) else value

    def _assign_uids(self) -> None:
        taken = {given.uid for given in self.twins}
        free = (uid for uid in itertools.count(1) if uid not in taken)
        for given, twin in self.twins.items():
            self.buffers.get(given, twin).set_uid(next(free) if given.uid is None else given.uid)
