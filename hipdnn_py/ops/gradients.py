"""The gradients of some of a graph's tensors by others."""

from collections.abc import Sequence

import attrs

from hipdnn_py.dtypes import FLOAT_TYPES, DataType
from hipdnn_py.errors import require
from hipdnn_py.ir import layout
from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.primitives import Gradient, constant
from hipdnn_py.ops.attributes import GraphAttributes, Inputs, OpAttributes, Outputs
from hipdnn_py.ops.base import Node
from hipdnn_py.tensor import TensorAttributes, spec_of

OneOrSeveral = TensorAttributes | Sequence[TensorAttributes]


def _as_several(tensors: OneOrSeveral) -> Sequence[TensorAttributes]:
    return [tensors] if isinstance(tensors, TensorAttributes) else tensors


@attrs.define(kw_only=True)
class GradientsAttributes(OpAttributes):
    """The ports and options of `Graph.gradients`.

    Attributes:
        outputs: The tensors to differentiate.
        inputs: The tensors to differentiate them by.
        grad_outputs: For each output, the weights of its elements. Left out, they are all 1.
        grad_inputs: For each input, its gradient.
        is_deterministic: Whether attention's gradients must have the same bits on every run.
    """

    outputs: Inputs = attrs.field(default=(), converter=_as_several)
    inputs: Inputs = attrs.field(default=(), converter=_as_several)
    grad_outputs: Inputs = attrs.field(default=(), converter=_as_several)
    grad_inputs: Outputs = ()

    is_deterministic: bool = False


class GradientsNode(Node[GradientsAttributes]):
    """Returns the gradient of the weighted sum of `outputs` by each of `inputs`.

    It follows `torch.autograd.grad`. The results fuse like any others, and have gradients too.
    """

    op = "GRADIENTS"
    required_ports = ("outputs_0", "inputs_0")
    method = "gradients"
    arguments = ("outputs", "inputs")
    optional_arguments = ("grad_outputs",)
    optional_results = ("grad_inputs",)

    @classmethod
    def fill_defaults(cls, attributes: GradientsAttributes, settings: GraphAttributes) -> None:
        if not attributes.grad_inputs and isinstance(attributes.inputs, Sequence):
            attributes.grad_inputs = [
                TensorAttributes(is_virtual=True, has_rank_0=getattr(source, "has_rank_0", False))
                for source in attributes.inputs
            ]

    def _check_rules(self) -> None:
        given = self.attributes
        for tensor in (*given.outputs, *given.inputs):
            require(
                tensor.data_type in (*FLOAT_TYPES, DataType.NOT_SET),
                f"{tensor.label} has type {tensor.data_type.name}; only floats have gradients",
            )
            require(not tensor.is_pass_by_value, f"{tensor.label} is a scalar on the host")
        require(
            len(given.grad_outputs) in (0, len(given.outputs)),
            f"there are {len(given.outputs)} outputs, but {len(given.grad_outputs)} grad_outputs",
        )
        require(
            len(given.grad_inputs) == len(given.inputs),
            f"there are {len(given.inputs)} inputs, but {len(given.grad_inputs)} grad_inputs",
        )
        for output, weights in zip(given.outputs, given.grad_outputs, strict=False):
            require(
                layout.broadcasts_to(weights.dim, output.dim),
                f"{weights.label} has dims {weights.dim}; it must broadcast to {output.dim}",
            )
        for source, gradient in zip(given.inputs, given.grad_inputs, strict=True):
            require(
                gradient.dim in ([], source.dim),
                f"{gradient.label} has dims {gradient.dim}; {source.label} has {source.dim}",
            )

    def _infer(self) -> None:
        given = self.attributes
        for source, gradient in zip(given.inputs, given.grad_inputs, strict=True):
            gradient.set_dim(source.dim).infer_strides(source.stride)
            if gradient.data_type is DataType.NOT_SET:
                gradient.set_data_type(source.data_type)

    def lower(self, builder: Builder) -> None:
        given = self.attributes
        outputs, inputs, seeds, results = (
            tuple(map(spec_of, tensors))
            for tensors in (given.outputs, given.inputs, given.grad_outputs, given.grad_inputs)
        )
        seeds = seeds or (constant(1.0),) * len(outputs)
        operands = (*outputs, *seeds, *inputs)
        builder.add(Gradient(operands, results, len(outputs), given.is_deterministic))
