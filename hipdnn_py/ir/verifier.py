"""Checking that a function is well formed. A failure is a fault in an op or a pass of ours."""

from hipdnn_py.ir import layout
from hipdnn_py.ir.function import Function, Operation
from hipdnn_py.ir.index_maps import dims_after
from hipdnn_py.ir.primitives import Dot, Map, Reduce, View
from hipdnn_py.ir.values import TensorSpec


class MalformedIr(AssertionError):
    pass


def verify(function: Function) -> Function:
    """Returns the function, so that a pass can end with a call of this."""
    defined: set[int] = set()
    read: set[int] = set()
    for operation in function.operations:
        for uid in operation.inputs:
            is_ready = uid in defined or not function.values[uid].is_virtual
            _check(is_ready, operation, "reads a virtual value that nothing has defined")
        read.update(operation.inputs)
        for uid in operation.outputs:
            _check(uid not in defined, operation, "defines a value a second time")
            _check(uid not in read, operation, "defines a value that was read before")
            defined.add(uid)
        primitive = operation.primitive
        if isinstance(primitive, Map | View | Dot | Reduce):
            for value in (*primitive.operands, *primitive.results):
                is_listed = value.constant is not None or value == function.values[value.uid]
                _check(is_listed, operation, "holds a value unlike the function's of that uid")
            _check(_has_right_types(primitive), operation, "has dims or types that do not agree")
    return function


def _check(condition: bool, operation: Operation, fault: str) -> None:
    if not condition:
        raise MalformedIr(f"an operation of node {operation.origin.name!r} {fault}: {operation}")


def _has_right_types(primitive: Map | View | Dot | Reduce) -> bool:
    result = primitive.output
    match primitive:
        case Map(instruction=instruction, inputs=inputs, block=block):
            operands = inputs[:-1] if block else inputs  # Block scales have dims of their own.
            broadcast = all(layout.broadcasts_to(one.dims, result.dims) for one in operands)
            return broadcast and instruction.result_type is result.data_type
        case View(source=source, index_map=index_map):
            keeps_dims = index_map is None or dims_after(index_map, source.dims) == result.dims
            return keeps_dims and source.data_type is result.data_type
        case Reduce(source=source):
            is_same_rank = len(source.dims) == len(result.dims)
            shrinks = is_same_rank and layout.broadcasts_to(result.dims, source.dims)
            return shrinks and source.data_type is result.data_type
        case Dot(a=a, b=b, window=window):
            return window is not None or _is_matrix_product(a, b, result)


def _is_matrix_product(a: TensorSpec, b: TensorSpec, result: TensorSpec) -> bool:
    dims = layout.matmul_dims(a.dims, b.dims)
    return len(a.dims) == len(b.dims) and a.dims[-1] == b.dims[-2] and result.dims == dims
