"""The gradients of some of a graph's tensors by others."""

from collections.abc import Sequence

import attrs

from hipdnn_py.dtypes import FLOAT_TYPES, DataType
from hipdnn_py.errors import require
from hipdnn_py.ir import layout
from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.primitives import Gradient, constant
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.ops.attributes import Inputs, OpAttributes, Outputs, apply_keywords
from hipdnn_py.ops.base import Node
from hipdnn_py.ops.registry import TakesNodes, graph_method
from hipdnn_py.tensor import TensorAttributes, spec_of

OneOrSeveral = TensorAttributes | Sequence[TensorAttributes]
Values = tuple[TensorSpec, ...]


@attrs.define(kw_only=True)
class GradientsAttributes(OpAttributes):
    outputs: Inputs = ()
    inputs: Inputs = ()
    grad_outputs: Inputs = ()
    grad_inputs: Outputs = ()

    is_deterministic: bool = False


@graph_method(GradientsAttributes)
def gradients(
    graph: TakesNodes,
    outputs: OneOrSeveral,
    inputs: OneOrSeveral,
    grad_outputs: OneOrSeveral = (),
    **options: object,
) -> list[TensorAttributes]:
    """For each input, the gradient of the sum of `outputs`, weighted by `grad_outputs`."""
    given = {"outputs": outputs, "inputs": inputs, "grad_outputs": grad_outputs}
    ports = {
        port: [one] if isinstance(one, TensorAttributes) else one for port, one in given.items()
    }
    chosen = apply_keywords(GradientsAttributes, None, ports | options)
    if not chosen.grad_inputs and isinstance(chosen.inputs, Sequence):
        chosen.grad_inputs = [
            TensorAttributes(is_virtual=True, has_rank_0=getattr(source, "has_rank_0", False))
            for source in chosen.inputs
        ]
    graph._add(GradientsNode, chosen, {})
    return list(chosen.grad_inputs)


class GradientsNode(Node[GradientsAttributes]):
    op = "GRADIENTS"
    name_prefix = "Gradients"
    _required_ports = ("outputs_0", "inputs_0")
    _takes_empty_tensors = True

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
        outputs, seeds = _without_empty(outputs, seeds)
        inputs, results = _without_empty(inputs, results)
        operands = (*outputs, *seeds, *inputs)
        builder.add(Gradient(operands, results, len(outputs), given.is_deterministic))


def _without_empty(values: Values, gradients: Values) -> tuple[Values, Values]:
    kept = [at for at, value in enumerate(values) if not value.is_empty]
    return tuple(values[at] for at in kept), tuple(gradients[at] for at in kept)
