"""A chain and a block-scale quantization as one kernel.

Here a *block* is a run of values that share a scale, and each row of a tile is one block. The
kernel finds each row's largest magnitude, makes a scale of it, and stores the scale and the
encoded values.

The rows run through the scale tensor with its padding, which so receives the scale of zeros.
"""

import math
from typing import NamedTuple

import attrs
import torch
import triton
import triton.language as tl

from hipdnn_py.dispatch.target import Target
from hipdnn_py.dtypes import LARGEST, DataType
from hipdnn_py.ir.chain import Chain, storing
from hipdnn_py.ir.layout import cdiv, round_up
from hipdnn_py.ir.primitives import Quantization
from hipdnn_py.ir.problems import Quantize
from hipdnn_py.ir.values import TensorSpec
from hipdnn_triton.codegen import scalar_functions
from hipdnn_triton.codegen.chains import write_hook
from hipdnn_triton.codegen.writer import Hook
from hipdnn_triton.common import formats
from hipdnn_triton.common.axes import Extent, index_bits, make_extent, size_argument, unravel
from hipdnn_triton.common.field_types import Scalar, Tile
from hipdnn_triton.pointwise.planner import MemoryBoundPlanner, memory_order, tile_length
from hipdnn_triton.pointwise.signatures import (
    PointwiseSignature,
    PointwiseTiling,
    pointwise_signature,
)
from hipdnn_triton.runtime.arguments import Integer, Scratch
from hipdnn_triton.runtime.compat import compile_time
from hipdnn_triton.runtime.launch import Launch

_E8M0_NAN = tl.constexpr(255)


class BlockedTensor(NamedTuple):
    """A tensor's hook, and how the tile's rows and columns map to its axes."""

    hook: Hook
    rows: Extent  # The tensor's axes, with the quantized one counted in blocks.
    sizes: tuple[Scalar, ...]  # The same axes, counted in elements.


@attrs.frozen(kw_only=True)
class Rules:
    """How to quantize. It is compiled into the kernel."""

    axis: int  # The one along which the blocks lie.
    block_size: int
    value_type: str
    largest_value: float
    packed_along: str  # Which two neighbours share a byte: "columns", "rows", or "" for neither.
    has_e8m0_scales: bool
    # For E8M0 scales, which are powers of two:
    largest_exponent: int  # That of `largest_value`.
    round_up_carry: int  # Added to a float32's bits, it raises the exponent if values would clip.
    # For other scales, the limits of their type:
    scale_epsilon: float
    smallest_normal_scale: float
    largest_scale: float


@triton.jit
def _tile_axes(
    tensor: BlockedTensor,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
    BLOCK_SIZE: tl.constexpr,
    AXIS: tl.constexpr,
) -> tl.tuple:
    """Where this program's tile lies in the tensor, as the axes that its hook takes."""
    first = tl.program_id(0).to(tensor.rows.size.dtype) * ROWS
    rows = unravel((first + tl.arange(0, ROWS))[:, None], tensor.rows)
    axes: tl.tuple = ()
    columns = tl.arange(0, COLUMNS)[None, :]
    for number in tl.static_range(len(tensor.sizes)):
        indices, inside = rows[number]
        if number == AXIS:
            indices = indices * BLOCK_SIZE + columns
            if COLUMNS > BLOCK_SIZE:
                inside = inside & (columns < BLOCK_SIZE)
        axes = axes + ((indices, inside & (indices < tensor.sizes[number])),)
    return axes


@triton.jit
def _inside_all(axes: tl.tuple) -> Tile:
    _, inside = axes[0]
    for number in tl.static_range(1, len(axes)):
        inside = inside & axes[number][1]
    return inside


@triton.jit
def _apply_scales(values: Tile, RULES: tl.constexpr) -> tl.tuple:
    """The values over their row's scale, and the scale as it is stored.

    A row with an infinity or a NaN gets zeros, and a scale of NaN.
    """
    amax_bits = tl.max(formats.magnitude_bits(values), 1)[:, None]
    is_finite = amax_bits < formats.INFINITY_BITS
    if RULES.has_e8m0_scales:
        # An E8M0 code is a float32's biased exponent, so 254 less it is that of the reciprocal.
        exponent = (tl.where(is_finite, amax_bits, 0) + RULES.round_up_carry) >> 23
        code = tl.maximum(exponent - RULES.largest_exponent, 0)
        values *= ((254 - code) << 23).to(tl.float32, bitcast=True)
        return tl.where(is_finite, values, 0.0), tl.where(is_finite, code, _E8M0_NAN)
    else:
        # The exact scale is rounded up to a multiple of its type's last place, so nothing clips.
        amax = amax_bits.to(tl.float32, bitcast=True)
        exact = tl.minimum(tl.div_rn(amax, RULES.largest_value), RULES.largest_scale)
        exponent_bits = exact.to(tl.int32, bitcast=True) & formats.EXPONENT_MASK
        power_of_two = exponent_bits.to(tl.float32, bitcast=True)
        last_place = tl.maximum(power_of_two, RULES.smallest_normal_scale) * RULES.scale_epsilon
        multiple = scalar_functions.ceil(tl.div_rn(exact, last_place))
        scale = tl.where(is_finite, multiple * last_place, float("nan"))
        return tl.where(scale > 0, tl.div_rn(values, scale), 0.0), scale


@triton.jit
def _encode(values: Tile, TYPE: tl.constexpr, LARGEST: tl.constexpr) -> Tile:
    if TYPE == "FP4_E2M1":
        return formats.to_e2m1(values)
    elif TYPE == "INT4" or TYPE == "INT8":
        return formats.to_signed(values, LARGEST)
    else:
        return formats.to_fp8(values, TYPE)


@triton.jit
def _pack_nibbles(low: Tile, high: Tile) -> Tile:
    return (low & 0xF) | (high << 4)


@triton.jit
def fused_quantize(
    source: BlockedTensor,
    output: BlockedTensor,
    scales: BlockedTensor,
    TILING: tl.constexpr,
    RULES: tl.constexpr,
) -> None:
    ROWS: tl.constexpr = TILING.rows
    COLUMNS: tl.constexpr = TILING.columns
    axes = _tile_axes(source, ROWS, COLUMNS, RULES.block_size, RULES.axis)
    values = source.hook.function(0, axes, source.hook.inputs)
    values, scale = _apply_scales(tl.where(_inside_all(axes), values, 0.0), RULES)
    scale_axes = _tile_axes(scales, ROWS, COLUMNS=1, BLOCK_SIZE=1, AXIS=RULES.axis)
    scales.hook.function(scale, scale_axes, scales.hook.inputs)

    codes = _encode(values, RULES.value_type, RULES.largest_value)
    if RULES.packed_along == "columns":
        low, high = tl.split(codes.reshape(ROWS, COLUMNS // 2, 2))
        byte_axes = _tile_axes(output, ROWS, COLUMNS // 2, RULES.block_size // 2, RULES.axis)
        output.hook.function(_pack_nibbles(low, high), byte_axes, output.hook.inputs)
    elif RULES.packed_along == "rows":
        low, high = tl.split(codes.reshape(ROWS // 2, 2, COLUMNS).permute(0, 2, 1))
        byte_axes = _tile_axes(output, ROWS // 2, COLUMNS, RULES.block_size, RULES.axis)
        output.hook.function(_pack_nibbles(low, high), byte_axes, output.hook.inputs)
    else:
        output.hook.function(codes, axes, output.hook.inputs)


def _rules(quantization: Quantization, axis: int) -> Rules:
    value_type, packed_axis = quantization.output.data_type, quantization.output.packed_axis
    packed_along = ""
    if packed_axis is not None:
        packed_along = "columns" if packed_axis == quantization.axis else "rows"
    fraction, exponent = math.frexp(LARGEST[value_type])  # The fraction is from 0.5 to 1.
    # A mantissa above that of the largest value overflows into the exponent when this is added.
    carry = round((1 - fraction) * 2**24) - 1
    limits = torch.finfo(quantization.scale.torch_type)
    return Rules(
        axis=axis,
        block_size=quantization.block_size,
        value_type=value_type.name,
        largest_value=LARGEST[value_type],
        packed_along=packed_along,
        has_e8m0_scales=quantization.scale.data_type is DataType.FP8_E8M0,
        largest_exponent=exponent - 1,
        round_up_carry=0 if quantization.round_scale_down else carry,
        scale_epsilon=limits.eps,
        smallest_normal_scale=limits.smallest_normal,
        largest_scale=limits.max,
    )


class QuantizePlanner(MemoryBoundPlanner[Quantize, PointwiseTiling]):
    def __init__(self, problem: Quantize, target: Target) -> None:
        super().__init__(problem, target)
        quantization = problem.quantization
        order = memory_order(problem.source, [quantization.output])
        order.sort(key=lambda axis: axis == quantization.output.packed_axis)  # It comes last.
        self._groups = [[axis] for axis in order]
        self._rules = _rules(quantization, order.index(quantization.axis))
        self.chain = problem.source.regrouped(self._groups)
        self._row_sizes = [quantization.scale.dims[axis] for axis in order]
        if self._rules.packed_along == "rows":
            self._row_sizes[-1] = round_up(self._row_sizes[-1], 2)

    def signature(self) -> PointwiseSignature:
        quantization = self.problem.quantization
        rounding = "down" if quantization.round_scale_down else ""
        return pointwise_signature(
            f"quantize{quantization.block_size}{rounding}",
            self.chain,
            storing(quantization.output),
            storing(quantization.scale),
        )

    def tilings(self) -> list[PointwiseTiling]:
        tilings = [
            self._tiling(elements=4096, warps=4),
            self._tiling(elements=2048, warps=4),
            self._tiling(elements=4096, warps=8),
        ]
        return list(dict.fromkeys(tilings))

    def _tiling(self, *, elements: int, warps: int) -> PointwiseTiling:
        columns = int(triton.next_power_of_2(self._rules.block_size))
        rows = tile_length(math.prod(self._row_sizes), elements // columns)
        # At least two rows, which may share their bytes.
        return PointwiseTiling(rows=max(rows, 2), columns=columns, warps=warps)

    def launches(self, tiling: PointwiseTiling, scratch: Scratch) -> list[Launch]:
        output, scales = self.problem.quantization.output, self.problem.quantization.scale
        if self._rules.has_e8m0_scales:
            scales = _as_bytes(scales)
        row_sizes = self._row_sizes
        output_row_sizes = list(row_sizes)
        if self._rules.packed_along == "rows":
            output_row_sizes[-1] //= 2
        store_output = storing(_as_bytes(output)).regrouped(self._groups)
        store_scales = storing(scales).regrouped(self._groups)
        arguments = {
            "source": self._blocked(self.chain, row_sizes),
            "output": self._blocked(store_output, output_row_sizes),
            "scales": self._blocked(store_scales, row_sizes),
            "TILING": compile_time(tiling),
            "RULES": compile_time(self._rules),
        }
        blocks = cdiv(math.prod(row_sizes), tiling.rows)
        return [self.launch(fused_quantize, tiling, blocks, arguments)]

    def _blocked(self, chain: Chain, row_sizes: list[int]) -> BlockedTensor:
        bits = index_bits(Chain((*self._row_sizes, self._rules.block_size), ()))
        *outer, last = row_sizes
        rows = [Integer(size, bits) for size in outer]
        rows.append(Integer(last, bits, multiple_of=math.gcd(last, 8)))
        return BlockedTensor(
            hook=write_hook(chain, DataType.FLOAT),
            rows=make_extent(rows),
            sizes=tuple(size_argument([chain], axis, bits) for axis in range(len(chain.dims))),
        )


def _as_bytes(tensor: TensorSpec) -> TensorSpec:
    return attrs.evolve(tensor.stored, data_type=DataType.UINT8)
