"""Checking that a function is well formed. A failure is a fault in an op or a pass of ours."""

import math

from hipdnn_py.ir import layout
from hipdnn_py.ir.function import Function
from hipdnn_py.ir.index_maps import Reshape, dims_after
from hipdnn_py.ir.primitives import Dot, Map, Operation, Reduce, View
from hipdnn_py.ir.segments import Segments


class MalformedIr(AssertionError):
    pass


def verify(function: Function) -> Function:
    """Returns the function, so that a pass can end with a call of this."""
    defined: set[int] = set()
    read: set[int] = set()
    for operation in function.operations:
        for value in (*operation.inputs, *operation.outputs):
            is_listed = value.constant is not None or value == function.values[value.uid]
            _check(is_listed, operation, "holds a value unlike the function's of that uid")
        for value in operation.inputs:
            is_ready = value.uid in defined or not value.is_virtual
            _check(is_ready, operation, "reads a virtual value that nothing has defined")
        read.update(operation.input_uids)
        for uid in operation.output_uids:
            _check(uid not in defined, operation, "defines a value a second time")
            _check(uid not in read, operation, "defines a value that was read before")
            defined.add(uid)
        _check(_has_right_types(operation), operation, "has dims or types that do not agree")
    return function


def _check(condition: bool, operation: Operation, fault: str) -> None:
    if not condition:
        raise MalformedIr(f"an operation of node {operation.origin.name!r} {fault}: {operation}")


def _has_right_types(operation: Operation) -> bool:
    match operation:
        case Map(inputs, [result], instruction):
            operands = inputs[:-1] if operation.input_in_memory else inputs
            broadcast = all(layout.broadcasts_to(one.dims, result.dims) for one in operands)
            return broadcast and instruction.result_type is result.data_type
        case View([source], [result], index_map=Reshape(dims)):
            keeps_size = math.prod(source.dims) == math.prod(dims)
            return keeps_size and dims == result.dims and source.data_type is result.data_type
        case View([source], [result], index_map=index_map):
            keeps_dims = index_map is None or dims_after(index_map, source.dims) == result.dims
            return keeps_dims and source.data_type is result.data_type
        case Reduce([source], [result]):
            is_same_rank = len(source.dims) == len(result.dims)
            shrinks = is_same_rank and layout.broadcasts_to(result.dims, source.dims)
            return shrinks and source.data_type is result.data_type
        case Dot([a, b, offsets], [result], segments=Segments() as segments):
            dims = segments.result_dims(a.dims, b.dims, *offsets.dims)
            return a.dims[2] == b.dims[1] and result.dims == dims
        case Dot([a, b], [result], window=None):
            agree = len(a.dims) == len(b.dims) and a.dims[-1] == b.dims[-2]
            return agree and result.dims == layout.matmul_dims(a.dims, b.dims)
    return True
