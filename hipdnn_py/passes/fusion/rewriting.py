"""The loop of the passes that replace some convolutions by other operations."""

from collections.abc import Callable

from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.function import Function
from hipdnn_py.ir.primitives import Dot, Operation
from hipdnn_py.ir.window import Window


def with_convolutions_replaced(
    function: Function,
    gains: Callable[[Dot, Window], bool],
    add_replacement: Callable[[Builder, Dot, Window], None],
) -> Function:
    """`gains` says whether a convolution is faster once it is replaced."""

    def is_replaced(one: Operation) -> bool:
        return isinstance(one, Dot) and one.window is not None and gains(one, one.window)

    if not any(map(is_replaced, function.operations)):
        return function
    builder = Builder(function.with_operations(()))
    for operation in function.operations:
        if isinstance(operation, Dot) and operation.window and is_replaced(operation):
            builder.origin = operation.origin
            add_replacement(builder, operation, operation.window)
        else:
            builder.operations.append(operation)
    return builder.finish()
