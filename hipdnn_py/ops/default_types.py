"""The types of results that have none of their own. docs/guides/types.md lists the outcomes.

They follow from the promotion rule, with two additions. Integers take 64 bits where 32 could
overflow, and a computed operand of a matmul, convolution or attention takes 16 bits for speed.
"""

from collections.abc import Collection, Sequence

from hipdnn_py.dtypes import FLOAT_TYPES, LARGEST, WHOLE_NUMBER_TYPES, DataType
from hipdnn_py.errors import require
from hipdnn_py.ir.promotion import promote
from hipdnn_py.ir.scalar.modes import PointwiseMode, Result
from hipdnn_py.ops import integers
from hipdnn_py.ops.base import AnyNode, NodeType
from hipdnn_py.ops.convolution import ConvolutionNode
from hipdnn_py.ops.grouped_matmul import GroupedNode
from hipdnn_py.ops.integers import Integers
from hipdnn_py.ops.matmul import MatmulNode
from hipdnn_py.ops.pointwise import PointwiseNode
from hipdnn_py.ops.reduction import ReductionNode
from hipdnn_py.tensor import TensorAttributes

_16_BIT_TYPES = (DataType.HALF, DataType.BFLOAT16)
_WIDE_TYPES = (DataType.FLOAT, DataType.DOUBLE, DataType.INT32, DataType.INT64)
_VIEWS = (NodeType.RESHAPE, NodeType.TRANSPOSE, NodeType.SLICE)
_ATTENTION = (NodeType.SDPA_FWD, NodeType.SDPA_BWD)
_DOTS = (MatmulNode, ConvolutionNode, GroupedNode)
_FLOAT_PORTS = ("q", "k", "v", "o", "do", "stats", "dstats", "bias", "alibi_slopes", "sink_token")


class DefaultTypes:
    """Visits the nodes in running order: `narrow_operands`, the node's own hooks, `type_results`.

    A result first gets the type that its arithmetic needs. A later matmul, convolution or attention
    may then narrow it, which changes nothing that was decided for its other readers.
    """

    def __init__(self, nodes: Sequence[AnyNode], inputs: Collection[TensorAttributes]) -> None:
        self._untyped = {
            tensor
            for node in nodes
            for tensor in node.outputs().values()
            if tensor.data_type is DataType.NOT_SET
        }
        self._read_by_scalar_work = {
            tensor
            for node in nodes
            if not isinstance(node, _DOTS) and node.node_type not in _VIEWS
            for tensor in node.inputs().values()
        }
        buffer_types = {tensor.data_type for tensor in inputs if not tensor.is_pass_by_value}
        self._input_float_types = buffer_types.intersection(FLOAT_TYPES)
        self._integers: dict[TensorAttributes, Integers | None] = {}
        # Each tensor whose type may still be narrowed, with all the views of the same result.
        self._open: dict[TensorAttributes, list[TensorAttributes]] = {}
        self._exact_in_bfloat16: set[TensorAttributes] = set()

    def type_results(self, node: AnyNode) -> None:
        if node.node_type in _VIEWS:
            self._follow_view(node)
            return
        exact = self._exact_result(node)
        has_intermediate_type = node.graph_attributes.intermediate_data_type is not DataType.NOT_SET
        if exact and has_intermediate_type and not exact.is_from_index:
            exact = None
        if exact:
            exact = _compute_in_integers(node, exact)
        for tensor in node.outputs().values():
            if tensor in self._untyped:
                self._type_result(node, tensor, exact)
            self._integers[tensor] = integers.held_by(tensor, exact)

    def narrow_operands(self, node: AnyNode) -> None:
        if isinstance(node, _DOTS):
            self._narrow_factors(node, _operands(node))
        elif node.node_type in _ATTENTION:
            self._narrow_attention(node)

    # Results

    def _type_result(self, node: AnyNode, tensor: TensorAttributes, exact: Integers | None) -> None:
        if not tensor.is_virtual:
            is_index = _pointwise_mode(node) is PointwiseMode.GEN_INDEX
            has_io_type = tensor.data_type is not DataType.NOT_SET
            if exact and is_index and has_io_type and not exact.fit(tensor.data_type):
                tensor.set_data_type(exact.data_type)
        elif exact:
            tensor.set_data_type(DataType.BOOLEAN if _is_comparison(node) else exact.data_type)
            self._open[tensor] = [tensor]
        elif tensor.data_type is DataType.NOT_SET:
            tensor.set_data_type(self._float_type(node))
            self._open[tensor] = [tensor]
            if _dequantizes_to_bfloat16(node):
                self._exact_in_bfloat16.add(tensor)

    def _follow_view(self, node: AnyNode) -> None:
        source, view = node.ports()["x"], node.ports()["y"]
        self._integers[view] = integers.held_by(view, self._values(source))
        if view in self._untyped and source in self._open:
            self._open[view] = self._open[source]
            self._open[view].append(view)

    def _values(self, tensor: TensorAttributes) -> Integers | None:
        return self._integers.get(tensor) or integers.held_by(tensor)

    def _exact_result(self, node: AnyNode) -> Integers | None:
        """None unless the node's result is exact on integers."""
        operands = _operands(node)
        values = [self._values(operand) for operand in operands]
        result = next(iter(node.outputs().values()))
        if not result.dim or any(size < 0 for size in result.dim):
            return None  # The node's own checks refuse it next.
        if isinstance(node, PointwiseNode):
            return integers.pointwise_result(node.attributes, values, result.dim)
        if isinstance(node, ReductionNode):
            count = operands[0].get_volume() // (result.get_volume() or 1)
            return integers.reduction_result(node.attributes.mode, values[0], count)
        if isinstance(node, MatmulNode | ConvolutionNode):
            return integers.dot_result(values[0], values[1], node.terms())
        return None

    def _float_type(self, node: AnyNode) -> DataType:
        operands = _operands(node)
        if _pointwise_mode(node) is PointwiseMode.BINARY_SELECT:
            operands = operands[1:]
        types = {t.data_type for t in operands if not t.get_has_compile_time_constant()}
        if types.issubset(WHOLE_NUMBER_TYPES):  # No operand says how precise the result is.
            types = {self._graph_type(node)}
        return promote(types)

    def _graph_type(self, node: AnyNode) -> DataType:
        """`io_data_type`, or else the one type that all float inputs have."""
        io_type = node.graph_attributes.io_data_type
        if io_type is DataType.NOT_SET and len(self._input_float_types) == 1:
            return next(iter(self._input_float_types))
        return io_type

    # Operands

    def _narrow_factors(self, node: AnyNode, factors: Sequence[TensorAttributes]) -> None:
        types = [factor.data_type for factor in factors]
        if all(data_type in WHOLE_NUMBER_TYPES for data_type in types):
            exact_types = [DataType.INT8]
        else:
            exact_types = [self._16_bit_type(node, types), DataType.FLOAT]
        for factor in factors:
            self._narrow_integers(factor, exact_types)

        wanted = self._operand_type(node, factors)
        if wanted is DataType.FLOAT:
            return
        floats = [t for t in factors if t in self._open and t.data_type is DataType.FLOAT]
        scaled = [t for t in floats if self._open[t][0] in self._exact_in_bfloat16]
        for factor in floats:
            if factor not in scaled:
                self._retype(factor, wanted)
        # Block-scaled values are multiplied in bfloat16 as they are, unless they meet float16.
        if any(factor.data_type is DataType.HALF for factor in factors):
            for factor in scaled:
                self._retype(factor, DataType.HALF)

    def _narrow_integers(self, factor: TensorAttributes, choices: Sequence[DataType]) -> None:
        """To the first type that holds them exactly, unless other arithmetic needs them as such."""
        values = self._values(factor)
        if values is None or factor not in self._open or factor.data_type is DataType.BOOLEAN:
            return
        exact_types = [choice for choice in choices if values.fit(choice)]
        if exact_types and self._read_by_scalar_work.isdisjoint(self._open[factor]):
            self._retype(factor, exact_types[0])

    def _narrow_attention(self, node: AnyNode) -> None:
        ports = node.inputs()
        for port, tensor in ports.items():
            is_mask = port == "bias" and tensor.data_type is DataType.BOOLEAN
            is_whole = tensor.data_type in WHOLE_NUMBER_TYPES and not is_mask
            if port == "sink_token" or (port in _FLOAT_PORTS and is_whole):
                for view in self._open.get(tensor, ()):
                    view.set_data_type(DataType.FLOAT)
        wanted = self._operand_type(node, _operands(node))
        if wanted is DataType.FLOAT:
            return
        for port in ("q", "k", "v", "o", "do"):
            if port in ports and ports[port].data_type is DataType.FLOAT:
                self._retype(ports[port], wanted)

    def _operand_type(self, node: AnyNode, operands: Sequence[TensorAttributes]) -> DataType:
        """A 16-bit type for the computed operands, or FLOAT if narrowing them gains no speed."""
        fixed = [
            operand.data_type
            for operand in operands
            if operand not in self._open or operand.data_type is not DataType.FLOAT
        ]
        stated = node.attributes.compute_data_type
        compute_type = node.graph_attributes.compute_data_type
        in_double = DataType.DOUBLE is (compute_type if stated is DataType.NOT_SET else stated)
        if in_double or any(data_type in _WIDE_TYPES for data_type in fixed):
            return DataType.FLOAT
        return self._16_bit_type(node, fixed)

    def _16_bit_type(self, node: AnyNode, operand_types: Sequence[DataType]) -> DataType:
        """That of an operand, or else that of the graph. FLOAT if neither has one."""
        choices = [*operand_types, self._graph_type(node)]
        return next((choice for choice in choices if choice in _16_BIT_TYPES), DataType.FLOAT)

    def _retype(self, tensor: TensorAttributes, data_type: DataType) -> None:
        """Settles the type of a result and of its views, if it is still open."""
        for view in self._open.get(tensor, ()):
            view.set_data_type(data_type)
            del self._open[view]


def type_score_node(
    node: PointwiseNode, operands: Sequence[Integers | None], score_dims: Sequence[int]
) -> Integers | None:
    """In a score modifier floats are float32, as the scores are, and a stated type is obeyed."""
    attributes, mode = node.attributes, node.attributes.mode
    rank = len(node.output.dim or node.common_dims())
    exact = integers.pointwise_result(attributes, operands, score_dims[-rank:])
    # cuDNN's users state BOOLEAN for a comparison, and mean its result.
    if attributes.compute_data_type in (DataType.NOT_SET, DataType.BOOLEAN):
        values = operands if _is_comparison(node) else [exact]
        types = [value.data_type if value else DataType.FLOAT for value in values]
        attributes.compute_data_type = promote(types, is_exact=True)
    compute_type = attributes.compute_data_type
    is_exact = compute_type in (DataType.INT32, DataType.INT64) and mode.result is not Result.FLOAT
    require(
        is_exact or compute_type is DataType.FLOAT,
        f"{mode.name} cannot compute in {compute_type.name}",
    )
    if node.output.data_type is DataType.NOT_SET:
        node.output.set_data_type(DataType.BOOLEAN if _is_comparison(node) else compute_type)
    return integers.held_by(node.output, exact)


def _operands(node: AnyNode) -> list[TensorAttributes]:
    """The inputs that decide the type of the result."""
    ports = node.inputs()
    if node.node_type in _ATTENTION:
        return [ports[port] for port in "qkv" if port in ports]
    if isinstance(node, GroupedNode):
        return [ports[port] for port in node.factors if port in ports]
    return [tensor for port, tensor in ports.items() if not port.endswith("_ragged_offset")]


def _pointwise_mode(node: AnyNode) -> PointwiseMode:
    return node.attributes.mode if isinstance(node, PointwiseNode) else PointwiseMode.NOT_SET


def _is_comparison(node: AnyNode) -> bool:
    return _pointwise_mode(node).result is Result.BOOLEAN


def _compute_in_integers(node: AnyNode, exact: Integers) -> Integers:
    """Keeps the arithmetic exact even if its result is then stored as a float."""
    if node.stated_compute_type is DataType.INT64:
        return Integers(DataType.INT64, exact.bounds, exact.is_from_index)
    is_default = node.stated_compute_type is DataType.NOT_SET
    is_default &= node.attributes.compute_data_type is DataType.FLOAT
    if is_default and not isinstance(node, _DOTS) and not _is_comparison(node):
        result = next(iter(node.outputs().values()))
        # A float can show what 32-bit buffers give past 32 bits, so that must not wrap.
        may_wrap = exact.bounds is None and result.data_type in FLOAT_TYPES
        node.attributes.compute_data_type = DataType.INT64 if may_wrap else exact.data_type
    return exact


def _dequantizes_to_bfloat16(node: AnyNode) -> bool:
    """Whether every result is exact in that type, as those of MX and NVFP4 are."""
    if node.node_type is not NodeType.BLOCK_SCALE_DEQUANTIZE:
        return False
    values, scales = (operand.data_type for operand in _operands(node))
    is_nvfp4 = (values, scales) == (DataType.FP4_E2M1, DataType.FP8_E4M3)
    return is_nvfp4 or (values in LARGEST and scales is DataType.FP8_E8M0)
