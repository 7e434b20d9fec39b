"""Running float32 matmuls, convolutions and attention in 16 bits, as PyTorch's autocast does."""

import attrs

from hipdnn_py.dtypes import DataType
from hipdnn_py.ir.attention import AttentionForward
from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.function import Function
from hipdnn_py.ir.primitives import Attend, Dot
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.ir.verifier import verify


def autocast(function: Function, data_type: DataType) -> Function:
    """Only operands are rounded. Every value keeps its type."""
    builder = Builder(function.with_operations(()))

    def rounded(value: TensorSpec) -> TensorSpec:
        return builder.cast(value, data_type) if value.data_type is DataType.FLOAT else value

    for operation in function.operations:
        builder.origin = operation.origin
        if isinstance(operation, Dot) and operation.output.data_type is DataType.FLOAT:
            operation = operation.with_operands(*map(rounded, operation.operands))
        elif isinstance(operation, Attend) and isinstance(operation.problem, AttentionForward):
            q, k, v = map(rounded, operation.inputs[:3])
            problem = attrs.evolve(operation.problem, q=q, k=k, v=v)
            operation = Attend((q, k, v, *operation.inputs[3:]), operation.outputs, problem)
        builder.add(operation)
    return verify(builder.finish())
