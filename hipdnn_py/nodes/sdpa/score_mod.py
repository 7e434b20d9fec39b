"""Score modifiers: a user's callback, traced into pointwise nodes and frozen into a program."""

from collections.abc import Callable, Sequence

from hipdnn_py import layout, topology
from hipdnn_py.builder import Builder
from hipdnn_py.dtypes import FLOAT_TYPES, INTEGER_TYPES, DataType
from hipdnn_py.errors import naming_node, require, require_good
from hipdnn_py.nodes.base import Input, Output
from hipdnn_py.nodes.lowered import demanded_type
from hipdnn_py.nodes.pointwise.modes import MODES, PointwiseMode, Result
from hipdnn_py.nodes.pointwise.node import PointwiseNode
from hipdnn_py.nodes.pointwise.program import Program
from hipdnn_py.tensor import TensorAttributes, TensorSpec

_VALUE_TYPES = (*FLOAT_TYPES, *INTEGER_TYPES, DataType.BOOLEAN)
_COMPUTE_TYPES = (DataType.FLOAT, DataType.INT32, DataType.INT64, DataType.BOOLEAN)


class ScoreMod:
    def __init__(
        self, option: str, callback: Callable[..., TensorAttributes], dims: Sequence[int]
    ) -> None:
        self._option = option
        self._scores = TensorAttributes.create(dims, DataType.FLOAT).set_name("scores")
        graph = Builder()
        self._result = callback(graph, self._scores.set_is_virtual(True))
        require(
            isinstance(self._result, TensorAttributes),
            f"{option} returned a {type(self._result).__name__}; it must return a graph tensor",
        )
        self._nodes = [node for node in graph._nodes if isinstance(node, PointwiseNode)]
        own = {self._scores, *topology.tensors_of(self._nodes, Output)}
        used = dict.fromkeys([*topology.tensors_of(self._nodes, Input), self._result])
        self._inputs = [tensor for tensor in used if tensor not in own]

    @property
    def captured(self) -> list[TensorAttributes]:
        """The tensors of the outer graph that it reads."""
        return [t for t in self._inputs if not t.get_has_compile_time_constant()]

    def infer(self, score_dims: Sequence[int]) -> None:
        self._scores.set_dim(score_dims).set_stride(layout.row_major(score_dims))
        known = {self._scores, *self._inputs}
        for node in self._nodes:
            with naming_node(node._name):
                require(known.issuperset(node._operands), "it reads a result that comes later")
                require(node._output not in known, f"{node._output._label} is written twice")
                require(node._output.is_virtual, f"a result inside {self._option} must be virtual")
            known.add(node._output)
            require_good(node.pre_validate_node())
            with naming_node(node._name):
                _fill_types(node)
            require_good(node.infer_properties_node())
        for tensor in known:
            require(
                layout.broadcasts_to(tensor.dim, score_dims),
                f"{tensor._label} in {self._option} has dims {tensor.dim}; it must broadcast to "
                f"the scores, {list(score_dims)}",
            )
            require(
                tensor.data_type in _VALUE_TYPES and not tensor.has_ragged_offset(),
                f"{tensor._label} in {self._option} is ragged, or its type "
                f"({tensor.data_type.name}) is no plain float, integer or boolean",
            )

    def lower(self) -> Program:
        values = [self._scores, *self._inputs, *(node._output for node in self._nodes)]
        position = {tensor: index for index, tensor in enumerate(values)}
        return Program(
            tuple(map(TensorSpec.of, self._inputs)),
            tuple(n._instruction(tuple(position[t] for t in n._operands)) for n in self._nodes),
            position[self._result],
        )


def _fill_types(node: PointwiseNode) -> None:
    """Unless told otherwise, integers stay integers where that is exact: indices need it."""
    attributes = node.attributes
    mode = MODES[attributes.mode]
    pairs = zip(mode.operands, node._operands, strict=True)
    types = {demanded_type(TensorSpec.of(tensor)) for name, tensor in pairs if name != "mask"}
    if attributes.mode is PointwiseMode.GEN_INDEX:
        types = {DataType.INT32}
    integer = DataType.INT64 if DataType.INT64 in types else DataType.INT32
    is_exact = mode.result is not Result.FLOAT and types.isdisjoint(FLOAT_TYPES)
    if attributes.compute_data_type is DataType.NOT_SET:
        attributes.compute_data_type = integer if is_exact else DataType.FLOAT
    compute_type = attributes.compute_data_type
    allowed = {Result.FLOAT: 1, Result.LIKE_OPERANDS: 3, Result.BOOLEAN: 4}[mode.result]
    require(
        compute_type in _COMPUTE_TYPES[:allowed],
        f"{attributes.mode.name} cannot compute in {compute_type.name}",
    )
    if node._output.data_type is DataType.NOT_SET:
        is_boolean = mode.result is Result.BOOLEAN
        node._output.set_data_type(DataType.BOOLEAN if is_boolean else compute_type)
