"""Running float32 matmuls, convolutions and attention in 16 bits, as PyTorch's autocast does."""

import attrs

from hipdnn_py.dtypes import DataType
from hipdnn_py.ir.attention import AttentionForward
from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.function import Function
from hipdnn_py.ir.primitives import Dot
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.ir.verifier import verify


def autocast(function: Function, data_type: DataType) -> Function:
    """Only operands are rounded. Every value keeps its type."""
    builder = Builder(function.with_operations(()))

    def rounded(value: TensorSpec) -> TensorSpec:
        return builder.cast(value, data_type) if value.data_type is DataType.FLOAT else value

    for operation in function.operations:
        builder.origin, primitive = operation.origin, operation.primitive
        if isinstance(primitive, Dot) and primitive.output.data_type is DataType.FLOAT:
            builder.add(attrs.evolve(primitive, a=rounded(primitive.a), b=rounded(primitive.b)))
        elif isinstance(primitive, AttentionForward):
            q, k, v = map(rounded, (primitive.q, primitive.k, primitive.v))
            # Q, K and V are the first of attention's inputs.
            inputs = (q.uid, k.uid, v.uid, *operation.inputs[3:])
            builder.add_attention(attrs.evolve(primitive, q=q, k=k, v=v), inputs, operation.outputs)
        else:
            builder.operations.append(operation)
    return verify(builder.finish())
