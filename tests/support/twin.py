"""Builds a graph and, beside it, each tensor's value in float64 with a bound on its error.

The bound is what rounding may do: to the declared types, and in float32 arithmetic. So a result is
held to the accuracy of its own elements, however deep the graph.
"""

import functools
import itertools

import attrs
import numpy as np
import torch
import torch.nn.functional as F

import hipdnn_py as hipdnn
from hipdnn_py import ReductionMode
from tests.support import conv_oracle, narrow
from tests.support.memory import DEVICE

FLOAT32_SLACK = 2.0**-20  # A few roundings, or an approximate exp or sqrt.
POINTWISE = {
    **{
        name: getattr(torch, name)
        for name in ["abs", "add", "mul", "neg", "sigmoid", "sin", "sub", "tanh"]
    },
    "add_square": lambda a, b: a + b * b,
    "binary_select": lambda a, b, mask: torch.where(mask != 0, a, b),
    "cmp_gt": lambda a, b: (a > b).double(),
    "div": torch.div,
    "exp": torch.exp,
    "gelu": F.gelu,
    "gelu_approx_tanh": lambda x: F.gelu(x, approximate="tanh"),
    "identity": torch.clone,
    "max": torch.maximum,
    "relu": torch.relu,
    "rsqrt": torch.rsqrt,
    "swish": F.silu,
}
STEEPEST_SLOPES = {"gelu": 1.13, "gelu_approx_tanh": 1.13, "sin": 1.0, "swish": 1.1}
EXACT_OPS = ("abs", "binary_select", "cmp_gt", "identity", "max", "neg", "relu")
REDUCTIONS = {
    ReductionMode.ADD: torch.sum,
    ReductionMode.MUL: torch.prod,
    ReductionMode.MIN: torch.amin,
    ReductionMode.MAX: torch.amax,
    ReductionMode.AMAX: lambda x, axis: x.abs().amax(axis),
    ReductionMode.AVG: torch.mean,
    ReductionMode.NORM1: lambda x, axis: x.abs().sum(axis),
    ReductionMode.NORM2: lambda x, axis: x.norm(dim=axis),
    ReductionMode.MUL_NO_ZEROS: lambda x, axis: x.where(x != 0, 1).prod(axis),
}


@attrs.frozen(eq=False)
class Pair:
    tensor: hipdnn.Tensor
    value: torch.Tensor
    bound: torch.Tensor

    @property
    def dims(self):
        return list(self.value.shape)


def strided(dims, dtype, order=None, gap=0, shift=0):
    """A view of memory full of NaN. `order` has the axes from the outermost; `gap` pads rows."""
    order = range(len(dims)) if order is None else [axis % len(dims) for axis in order]
    strides, step = [0] * len(dims), 1
    for axis in reversed(order):
        strides[axis], step = step, step * dims[axis] + gap * (step == 1)
    nan = 128 if dtype in (torch.float8_e4m3fnuz, torch.float8_e5m2fnuz) else 255
    memory = torch.full([(step + shift) * dtype.itemsize], nan, dtype=torch.uint8, device=DEVICE)
    return memory.view(dtype).as_strided(dims, strides, shift)


def order_of(letter, rank):
    return [*range(rank - 2), *((-2, -1) if letter == "r" else (-1, -2))]


class Twin:
    def __init__(self, **settings):
        self.graph, self.pack, self._outputs = hipdnn.Graph(**settings), {}, []

    def input(self, dims, dtype=torch.bfloat16, **layout):
        values = torch.randn(dims) if dtype.is_floating_point else torch.randint(-128, 128, dims)
        buffer = strided(dims, dtype, **layout).copy_(values > 0 if dtype is torch.bool else values)
        return self.given(buffer)

    def given(self, buffer, value=None, tensor=None):
        tensor = tensor or self.graph.tensor_like(buffer)
        self.pack[tensor] = buffer
        value = (buffer if value is None else value).to(DEVICE, torch.float64, copy=True)
        return Pair(tensor, value, torch.zeros_like(value))

    def coded(self, codes, data_type, dense_axis=-1):
        """An input of a narrow type."""
        value = torch.from_numpy(narrow.VALUES[data_type][codes])
        if data_type in narrow.TORCH_TYPES:
            dense = np.ascontiguousarray(np.moveaxis(codes, dense_axis, -1), np.uint8)
            buffer = torch.from_numpy(dense).to(DEVICE).movedim(-1, dense_axis)
            return self.given(buffer.view(narrow.TORCH_TYPES[data_type]), value)
        buffer = narrow.packed(codes, dense_axis)
        strides = [2 * stride for stride in buffer.stride()]
        strides[dense_axis] = 1
        return self.given(buffer, value, self.graph.tensor(codes.shape, strides, data_type))

    def random_codes(self, dims, data_type, dense_axis=-1):
        """Of moderate values."""
        sizes = np.abs(narrow.VALUES[data_type])
        choices = np.flatnonzero((sizes < 200) & ((sizes > 0.01) | (sizes == 0)))
        return self.coded(choices[torch.randint(len(choices), dims).numpy()], data_type, dense_axis)

    def _result(self, tensor, value, bound, dtype):
        tensor.set_data_type(dtype)
        if dtype.is_floating_point:
            limits, is_exact = (
                torch.finfo(dtype),
                (bound == 0) & (value.to(dtype).double() == value),
            )
            rounding = (value.abs() + bound + limits.smallest_normal) * limits.eps / 2
            bound = bound + rounding * ~is_exact
        return Pair(tensor, value, bound)

    def op(self, name, *operands, dtype=torch.float32):
        """The bound is the worst of the corners, or follows from the slope if the op turns."""
        tensor = getattr(self.graph, name)(*(getattr(one, "tensor", one) for one in operands))
        pairs = [
            (one.value, one.bound)
            if isinstance(one, Pair)
            else torch.tensor([one, 0.0], device=DEVICE, dtype=torch.float64)
            for one in operands
        ]
        value = POINTWISE[name](*(middle for middle, _ in pairs))
        corners = itertools.product(*((middle - bound, middle + bound) for middle, bound in pairs))
        bound = torch.stack([(POINTWISE[name](*corner) - value).abs() for corner in corners]).amax(
            0
        )
        if name in STEEPEST_SLOPES:
            bound = STEEPEST_SLOPES[name] * pairs[0][1]
        if name == "binary_select":  # A mask that may be 0 may have chosen either.
            (a, _), (b, _), (mask, doubt) = pairs
            bound = bound + ((a - b).abs() + pairs[0][1] + pairs[1][1]) * (doubt > 0) * (
                mask.abs() <= doubt
            )
        if name not in EXACT_OPS:
            size = value.abs() + sum(middle.abs() for middle, _ in pairs)
            bound = bound + size * (2.0**-48 if dtype is torch.float64 else FLOAT32_SLACK)
        return self._result(tensor, value, bound, dtype)

    def index(self, x, axis):
        shape = [-1 if at == axis % len(x.dims) else 1 for at in range(len(x.dims))]
        value = torch.arange(x.dims[axis], device=DEVICE).view(shape).expand(x.dims).double()
        return self._result(self.graph.gen_index(x.tensor, axis), value, 0 * value, torch.int32)

    def matmul(self, a, b, dtype=torch.bfloat16, slack=2 * FLOAT32_SLACK, **options):
        def product(left, right):
            for axis, sizes in enumerate(zip(a.dims[:-2], b.dims[:-2], strict=True)):
                left = left.repeat_interleave(max(sizes) // sizes[0], axis)
                right = right.repeat_interleave(max(sizes) // sizes[1], axis)
            return left @ right

        tensor = self.graph.matmul(a.tensor, b.tensor, **options)
        return self.contracted(tensor, product, a, b, dtype, slack)

    def conv(
        self, direction, a, b, dims=None, dtype=torch.bfloat16, slack=2 * FLOAT32_SLACK, **options
    ):
        """The operands are in the order of the graph's method. `dims` are a gradient's."""
        tensor = getattr(self.graph, f"conv_{direction}")(a.tensor, b.tensor, **options)
        if dims:
            tensor.set_dim(dims)
        product = functools.partial(conv_oracle.convolve, direction, dims, options)
        return self.contracted(tensor, product, a, b, dtype, slack)

    def contracted(self, tensor, product, a, b, dtype, slack):
        sizes = a.value.abs() + a.bound, b.value.abs() + b.bound
        bound = product(a.bound + slack * sizes[0], sizes[1]) + product(sizes[0], b.bound)
        return self._result(tensor, product(a.value, b.value), bound, dtype)

    def reduce(self, x, mode, axes, dtype=torch.float32):
        dims = [1 if axis in axes else size for axis, size in enumerate(x.dims)]

        def over_axes(function, values):
            rows = values.movedim(list(axes), list(range(len(axes)))).flatten(0, len(axes) - 1)
            return function(rows, 0).view(dims)

        function = REDUCTIONS[mode]
        value = over_axes(function, x.value)
        if mode.name in ("MIN", "MAX", "AMAX"):
            bound = over_axes(torch.amax, x.bound)
        else:
            sizes = x.value.abs()
            bound = over_axes(function, (sizes + x.bound) * (1 + FLOAT32_SLACK)) - over_axes(
                function, sizes
            )
        tensor = self.graph.reduction(x.tensor, mode=mode).set_dim(dims)
        return self._result(tensor, value, bound, dtype)

    def view(self, name, x, argument):
        apply = {
            "reshape": torch.reshape,
            "transpose": torch.permute,
            "slice": lambda t, s: t[tuple(s)],
        }[name]
        tensor = getattr(self.graph, name)(x.tensor, argument).set_data_type(x.tensor.data_type)
        return Pair(tensor, apply(x.value, argument), apply(x.bound, argument))

    def quantize(self, x, axis, block_size, value_type, scale_type=narrow.E8M0):
        assert not x.bound.any()
        tensors = self.graph.block_scale_quantize(x.tensor, block_size=block_size, axis=axis)
        types, pairs = (value_type, scale_type), []
        codes = narrow.quantize(x.value.float().cpu().numpy(), axis, block_size, *types)
        for tensor, data_type, found in zip(tensors, types, codes, strict=True):
            value = torch.from_numpy(narrow.VALUES[data_type][found]).to(DEVICE)
            pairs.append(Pair(tensor.set_data_type(data_type), value, torch.zeros_like(value)))
        return pairs

    def dequantize(self, x, scale, block, dtype=torch.float32, **options):
        factors = scale.value
        for axis, size in enumerate(block, -len(block)):
            factors = factors.repeat_interleave(size, axis)
        value = x.value * factors[tuple(map(slice, x.dims))]
        tensor = self.graph.block_scale_dequantize(
            x.tensor, scale.tensor, block_size=block, **options
        )
        return self._result(tensor, value, torch.zeros_like(value), dtype)

    def output(self, pair, buffer=None, **layout):
        """With a buffer or a layout, the pair must have been given its type."""
        if layout:
            dtype = hipdnn.dtypes.TORCH_TYPES[pair.tensor.data_type]
            buffer = strided(pair.dims, dtype, **layout)
        if buffer is not None:
            self.pack[pair.tensor.set_stride(buffer.stride())] = buffer
        self._outputs.append((pair, bool(layout)))
        pair.tensor.set_output(True)
        return pair

    def check(self, tier=None):
        """Builds on `tier`, if given. Returns the graph."""
        if tier:
            tier.build(self.graph)
        size = self.graph.get_workspace_size()
        results = self.graph.execute(
            self.pack, torch.full([size], 255, dtype=torch.uint8, device=DEVICE)
        )
        for pair, is_in_nan in self._outputs:
            found = results[pair.tensor]
            excess = (found.double() - pair.value).abs() - pair.bound
            assert (excess <= 0).all(), (
                f"{pair.tensor.name}: {(~(excess <= 0)).sum()} of {found.numel()} are up to "
                f"{excess.max():.3g} past their bounds\n{self.graph.explain(source=True)}"
            )
            if is_in_nan and found.is_floating_point():
                memory = found.new_empty(0).set_(found.untyped_storage())
                assert (~memory.double().isnan()).sum() == found.numel(), "a stray write"
        return self.graph
