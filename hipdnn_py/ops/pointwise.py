"""The pointwise node."""

import numbers
from collections.abc import Mapping
from typing import ClassVar

import attrs

from hipdnn_py.common.operators import BOOL_OPERAND_MESSAGE
from hipdnn_py.dtypes import DataType
from hipdnn_py.errors import ErrorCode, refuse, require
from hipdnn_py.ir import layout
from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.chain import Instruction
from hipdnn_py.ir.primitives import Map
from hipdnn_py.ir.scalar.modes import MODES, PointwiseMode
from hipdnn_py.ir.sizes import Size
from hipdnn_py.ops.attributes import GraphAttributes, Input, OpAttributes, Output
from hipdnn_py.ops.base import Node, NodeType
from hipdnn_py.tensor import TensorAttributes, spec_of

_OPTIONS = {option for mode in MODES for option in mode.options}


@attrs.define(kw_only=True)
class PointwiseAttributes(OpAttributes):
    """The ports and options of `Graph.pointwise`.

    Attributes:
        input_0: An operand. Operands broadcast as in NumPy, and a number is a constant.
        input_1: The second operand.
        input_2: The third operand.
        output_0: The result.
        mode: What to compute from each element of the operands.
        relu_lower_clip: ReLU's knee, which is 0 unless set.
        relu_upper_clip: The most that ReLU returns.
        relu_lower_clip_slope: ReLU's slope below its knee, which is 0 unless set.
        swish_beta: The factor of the input inside swish's sigmoid, which is 1 unless set.
        elu_alpha: ELU's factor for negative inputs, which is 1 unless set.
        softplus_beta: The sharpness of softplus, which is 1 unless set.
        axis: The axis whose index `GEN_INDEX` gives.
    """

    aliases: ClassVar[Mapping[str, str]] = {
        "lower_clip": "relu_lower_clip",
        "upper_clip": "relu_upper_clip",
        "negative_slope": "relu_lower_clip_slope",
    }

    input_0: Input = None
    input_1: Input = None
    input_2: Input = None
    output_0: Output = None

    mode: PointwiseMode = PointwiseMode.NOT_SET
    relu_lower_clip: float | None = None
    relu_upper_clip: float | None = None
    relu_lower_clip_slope: float | None = None
    swish_beta: float | None = None
    elu_alpha: float | None = None
    softplus_beta: float | None = None
    axis: int | None = None


class PointwiseNode(Node[PointwiseAttributes]):
    """Computes a `mode` for each element. Each mode also has a method, such as `add` or `relu`."""

    node_type = NodeType.POINTWISE
    required_ports = ("output_0",)
    method = "pointwise"
    optional_arguments = ("input_0", "input_1", "input_2")
    _suffixes: ClassVar = {"output_0": "OUT_0"}

    @classmethod
    def fill_defaults(cls, attributes: PointwiseAttributes, settings: GraphAttributes) -> None:
        """A number becomes a constant. A float keeps all its digits, for the node to round."""
        if attributes.mode is PointwiseMode.BINARY_SELECT:
            require(not isinstance(attributes.input_0, bool), BOOL_OPERAND_MESSAGE)
        are_rank_0 = []
        for port in cls.optional_arguments:
            operand = getattr(attributes, port)
            if isinstance(operand, numbers.Integral):
                whole = operand if isinstance(operand, int | Size) else int(operand)
                setattr(attributes, port, TensorAttributes().set_value(whole))
            elif isinstance(operand, numbers.Real):
                constant = TensorAttributes().set_value(float(operand), DataType.DOUBLE)
                setattr(attributes, port, constant)
            elif isinstance(operand, TensorAttributes) and operand.value is None:
                are_rank_0.append(operand.has_rank_0)
        if are_rank_0 and all(are_rank_0) and isinstance(attributes.output_0, TensorAttributes):
            attributes.output_0.has_rank_0 = True

    @property
    def operands(self) -> list[TensorAttributes]:
        attributes = self.attributes
        ports = (attributes.input_0, attributes.input_1, attributes.input_2)
        return [tensor for tensor in ports if tensor is not None]

    @property
    def output(self) -> TensorAttributes:
        return self.ports()["output_0"]

    def _check_rules(self) -> None:
        attributes, operands = self.attributes, self.operands
        mode, name = attributes.mode, attributes.mode.name
        require(mode is not PointwiseMode.NOT_SET, "mode is not set", ErrorCode.ATTRIBUTE_NOT_SET)
        require(mode in MODES, f"{mode.name} is no mode of a pointwise node; use Graph.dropout")
        require(
            len(operands) == len(mode.operands),
            f"{name} takes {len(mode.operands)} inputs; it has {len(operands)}",
        )
        own_options = ["axis"] if mode is PointwiseMode.GEN_INDEX else mode.options
        for option in self._fields_in_use():
            is_foreign = option in {*_OPTIONS, "axis"} and option not in own_options
            require(not is_foreign, f"{name} has no option {option}")
        require(attributes.softplus_beta != 0, "softplus_beta is 0; it is a divisor")
        dims = self.output.dim or self.common_dims()
        for tensor in operands:
            require(
                layout.broadcasts_to(tensor.dim, dims),
                f"{tensor.label} has dims {tensor.dim}; it must broadcast to the output's, {dims}",
            )
        if mode is PointwiseMode.GEN_INDEX:
            require(attributes.axis is not None, "axis is not set", ErrorCode.ATTRIBUTE_NOT_SET)
            require(
                not dims or attributes.axis in range(-len(dims), len(dims)),
                f"axis is {attributes.axis}, but the output has dims {dims}",
            )

    def common_dims(self) -> list[int]:
        """The dims that its operands broadcast to."""
        all_dims = [tensor.dim for tensor in self.operands]
        common = list(layout.broadcast_dims(*all_dims))
        if not all(layout.broadcasts_to(dims, common) for dims in all_dims):
            refuse(f"the inputs have dims {all_dims}, which do not broadcast together")
        return common

    def _infer(self) -> None:
        output = self.output
        output.set_dim(output.dim or self.common_dims())
        output.infer_strides(next((t.stride for t in self.operands if t.dim == output.dim), ()))

    def instruction(self) -> Instruction:
        """With the node's own compute type, which in a graph is only the least that it gets."""
        attributes, rank = self.attributes, len(self.output.dim)
        mode, compute_type = attributes.mode, attributes.compute_data_type
        options = tuple(
            default if (value := getattr(attributes, name)) is None else float(value)
            for name, default in mode.options.items()
        )
        axis = None if attributes.axis is None else attributes.axis % rank - rank
        return Instruction(mode, compute_type, self.output.data_type, options, axis)

    def lower(self, builder: Builder) -> None:
        stated, output = self.instruction(), spec_of(self.output)
        if stated.axis is not None:
            builder.index(stated.axis, output)
        else:
            inputs = [spec_of(tensor) for tensor in self.operands]
            builder.add(
                Map.create(stated.mode, inputs, output, stated.compute_type, stated.options)
            )
