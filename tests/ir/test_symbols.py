"""Dims that hold symbols, through the builder, the verifier, the printer and the passes."""

import attrs
import pytest

from hipdnn_py import DataType, Size
from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.function import Function
from hipdnn_py.ir.index_maps import Permute, Slice, Span
from hipdnn_py.ir.primitives import Combine, Gradient, constant, copy
from hipdnn_py.ir.scalar.modes import PointwiseMode
from hipdnn_py.ir.sizes import estimating
from hipdnn_py.ir.verifier import MalformedIr, verify
from hipdnn_py.passes.gradient import expand_gradients
from hipdnn_py.passes.simplify import simplify
from tests.ir.test_passes import assert_text

B, N = Size("b", 3), Size("n", 5)


@pytest.fixture
def builder():
    with estimating():
        yield Builder(Function((), {}))


def buffer(builder, name, *dims):
    value = builder.temporary(DataType.FLOAT, dims)
    return builder.update(attrs.evolve(value, name=name, is_virtual=False))


def ending_in(builder, result):
    builder.add(copy(result, buffer(builder, "y", *result.dims)))
    return builder.finish()


def gradients(builder, result, *variables):
    outputs = tuple(buffer(builder, f"d{one.name}", *one.dims) for one in variables)
    builder.add(Gradient((result, constant(1.0), *variables), outputs, 1, False))
    return simplify(expand_gradients(builder.finish()))


def test_broadcasting_and_reducing(builder):
    total = builder.map(PointwiseMode.ADD, buffer(builder, "x", B, 1), buffer(builder, "w", N + 1))
    expected = """
        %0: fp32[b, 1] = input 'x'
        %1: fp32[n + 1] = input 'w'
        %2: fp32[b, n + 1] = add(%0, %1)
        %3: fp32[1, n + 1] = reduce_max(%2)
        %4: fp32[1, n + 1] = copy(%3) -> output 'y'
    """
    assert_text(ending_in(builder, builder.reduce(total, Combine.MAX, (1, N + 1))), expected)


@pytest.mark.parametrize("other", [B, 4, N + 1])
def test_a_symbol_broadcasts_with_no_other_size(builder, other):
    builder.map(PointwiseMode.ADD, buffer(builder, "x", N), buffer(builder, "w", other))
    with pytest.raises(MalformedIr, match="dims or types that do not agree"):
        verify(builder.finish())


def test_a_view_is_a_copy_only_where_strides_cannot_express_it(builder):
    heads = builder.reshape(buffer(builder, "x", B * (N + 1), 8), (B, N + 1, 2, 4))
    heads = builder.view(heads, Permute((0, 2, 1, 3)))
    later = builder.view(heads, Slice((Span(B), Span(2), Span(N, first=1), Span(4))))
    expected = """
        %0: fp32[b*n + b, 8] = input 'x'
        %1: fp32[b, n + 1, 2, 4] = reshape(%0)
        %2: fp32[b, 2, n + 1, 4] strides [8*n + 8, 4, 8, 1] = permute[0, 2, 1, 3](%1)
        %3: fp32[b, 2, n, 4] strides [8*n + 8, 4, 8, 1] = slice[0:b:1, 0:2:1, 1:n + 1:1, 0:4:1](%2)
        %4: fp32[b, 2, n, 4] = copy(%3)
        %5: fp32[2*b, n, 4] = reshape(%4)
        %6: fp32[2*b, n, 4] = copy(%5) -> output 'y'
    """
    assert_text(ending_in(builder, builder.reshape(later, (2 * B, N, 4))), expected)


def test_equal_sizes_merge_however_they_are_written(builder):
    x = buffer(builder, "x", 2, N + 1)
    first, second = (builder.reshape(x, [size]) for size in (2 * N + 2, (N + 1) ** 2 - N**2 + 1))
    builder.map(PointwiseMode.SIN, first)
    expected = """
        %0: fp32[2, n + 1] = input 'x'
        %1: fp32[2*n + 2] = reshape(%0)
        %2: fp32[2*n + 2] = mul(%1, %1)
        %3: fp32[2*n + 2] = copy(%2) -> output 'y'
    """
    assert_text(
        simplify(ending_in(builder, builder.map(PointwiseMode.MUL, first, second))), expected
    )


def test_the_gradients_of_a_linear_layer(builder):
    x, w, bias = (
        buffer(builder, "x", B, N, 8),
        buffer(builder, "w", 1, 8, 4),
        buffer(builder, "c", 4),
    )
    product = builder.dot(
        [x, w], builder.temporary(DataType.FLOAT, (B, N, 4)), DataType.FLOAT, False
    )
    expected = """
        %0: fp32[b, n, 4] = copy(1.0)
        %1: fp32[b, n, 4] = copy(%0)
        %2: fp32[1, 1, 4] = reduce_add(%1)
        %3: fp32[4] = reshape(%2)
        %4: fp32[b, n, 8] = input 'x'
        %5: fp32[1, b*n, 8] = reshape(%4)
        %6: fp32[1, b*n, 4] = reshape(%0)
        %7: fp32[1, 8, b*n] strides [8*b*n, 1, 8] = permute[0, 2, 1](%5)
        %8: fp32[1, 8, 4] = dot(%7, %6)
        %9: fp32[1, 8, 4] = copy(%8)
        %10: fp32[1, 8, 4] = copy(%9) -> output 'dw'
        %11: fp32[4] = copy(%3) -> output 'dc'
    """
    assert_text(
        gradients(builder, builder.map(PointwiseMode.ADD, product, bias), w, bias), expected
    )


def test_the_gradient_of_a_slice(builder):
    x = buffer(builder, "x", B, N + 2)
    expected = """
        %0: fp32[b, 2] = copy(1.0)
        %1: fp32[b, n + 2] = copy[axis 1 at (1i+0)/1, fill=0.0](%0)
        %2: fp32[b, n + 2] = copy(%1) -> output 'dx'
    """
    assert_text(gradients(builder, builder.view(x, Slice((Span(B), Span(2)))), x), expected)


def test_the_gradient_of_a_slice_whose_start_is_a_symbol(builder):
    x = buffer(builder, "x", N + 1)
    expected = """
        %0: fp32[1] = copy(1.0)
        %1: fp32[n + 1] = copy[axis 0 at (1i+(-n))/1, fill=0.0](%0)
        %2: fp32[n + 1] = copy(%1) -> output 'dx'
    """
    assert_text(gradients(builder, builder.view(x, Slice((Span(1, first=N),))), x), expected)
