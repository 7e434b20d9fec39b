"""A chain and a block-scale quantization as one kernel. Each row of a tile is one block.

The rows run through the scale tensor with its padding, which so receives the scale of zeros.
"""

import math
from typing import Any, NamedTuple

import attrs
import torch
import triton
import triton.language as tl

from hipdnn_py.dispatch.target import Target
from hipdnn_py.dtypes import LARGEST, DataType
from hipdnn_py.ir.chain import Chain
from hipdnn_py.ir.layout import cdiv, round_up
from hipdnn_py.ir.primitives import Quantization
from hipdnn_py.ir.problems import Quantize
from hipdnn_py.ir.values import TensorSpec
from hipdnn_triton.codegen import scalar_functions
from hipdnn_triton.codegen.chains import storing, write_hook
from hipdnn_triton.codegen.writer import Hook
from hipdnn_triton.common import formats
from hipdnn_triton.common.axes import Extent, extent_of, index_bits, size_argument, unravel
from hipdnn_triton.pointwise import tiles
from hipdnn_triton.pointwise.tiles import Planner, Signature, StreamingEngine, Tiling, power_of_two
from hipdnn_triton.runtime.arguments import Integer, Scratch
from hipdnn_triton.runtime.compat import compile_time
from hipdnn_triton.runtime.launch import Launch

_INFINITY_BITS = tl.constexpr(0x7F800000)


class Blocked(NamedTuple):
    """A tensor's hook, and how the tile's rows and columns map to its axes."""

    hook: Hook
    rows: Extent
    sizes: Any


@attrs.frozen
class Rules:
    axis: int
    block_size: int
    value_type: str
    largest_value: float
    pairs: str  # Of what a byte holds two: "columns", "rows", or "" for 8-bit values.
    # For E8M0 scales: the exponent is the block's, less this and rounded by `carry`.
    largest_exponent: int
    carry: int
    # For other scales.
    scale_epsilon: float
    smallest_normal_scale: float
    largest_scale: float


@triton.jit
def _axes(
    tensor: Blocked,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
    BLOCK_SIZE: tl.constexpr,
    AXIS: tl.constexpr,
) -> tl.tuple:
    first = tl.program_id(0).to(tensor.rows.size.dtype) * ROWS
    rows = unravel((first + tl.arange(0, ROWS))[:, None], tensor.rows)
    axes: tl.tuple = ()
    columns = tl.arange(0, COLUMNS)[None, :]
    for number in tl.static_range(len(tensor.sizes)):
        at, inside = rows[number]
        if number == AXIS:
            at = at * BLOCK_SIZE + columns
            if COLUMNS > BLOCK_SIZE:
                inside = inside & (columns < BLOCK_SIZE)
        axes = axes + ((at, inside & (at < tensor.sizes[number])),)
    return axes


@triton.jit
def _all_inside(axes: tl.tuple) -> tl.tensor:
    _, inside = axes[0]
    for number in tl.static_range(1, len(axes)):
        inside = inside & axes[number][1]
    return inside


@triton.jit
def _scaled(values: tl.tensor, RULES: tl.constexpr) -> tl.tuple:
    """The values over their block's scale, and the scale. What is not finite makes that NaN."""
    size_bits = tl.max(formats.magnitude_bits(values), 1)[:, None]
    is_finite = size_bits < _INFINITY_BITS
    if RULES.scale_epsilon == 0:
        exponent = (tl.where(is_finite, size_bits, 0) + RULES.carry) >> 23
        code = tl.maximum(exponent - RULES.largest_exponent, 0)
        values *= ((254 - code) << 23).to(tl.float32, bitcast=True)
        return tl.where(is_finite, values, 0.0), tl.where(is_finite, code, 255)
    else:
        size = size_bits.to(tl.float32, bitcast=True)
        wanted = tl.minimum(tl.div_rn(size, RULES.largest_value), RULES.largest_scale)
        binade = (wanted.to(tl.int32, bitcast=True) & _INFINITY_BITS).to(tl.float32, bitcast=True)
        step = tl.maximum(binade, RULES.smallest_normal_scale) * RULES.scale_epsilon
        steps = scalar_functions.ceil(tl.div_rn(wanted, step))
        scale = tl.where(is_finite, steps * step, float("nan"))
        return tl.where(scale > 0, tl.div_rn(values, scale), 0.0), scale


@triton.jit
def _encoded(values: tl.tensor, TYPE: tl.constexpr, LARGEST: tl.constexpr) -> tl.tensor:
    if TYPE == "FP4_E2M1":
        return formats.to_e2m1(values)
    elif TYPE == "FP8_E4M3":
        return formats.to_e4m3(values)
    elif TYPE == "FP8_E5M2":
        return formats.to_e5m2(values)
    else:
        return formats.to_signed(values, LARGEST)


@triton.jit
def fused_quantize(
    source: Blocked, output: Blocked, scales: Blocked, TILE: tl.constexpr, RULES: tl.constexpr
) -> None:
    ROWS: tl.constexpr = TILE.rows
    COLUMNS: tl.constexpr = TILE.columns
    axes = _axes(source, ROWS, COLUMNS, RULES.block_size, RULES.axis)
    values = source.hook.function(0, axes, source.hook.inputs)
    values, scale = _scaled(tl.where(_all_inside(axes), values, 0.0), RULES)
    scales.hook.function(scale, _axes(scales, ROWS, 1, 1, RULES.axis), scales.hook.inputs)

    codes = _encoded(values, RULES.value_type, RULES.largest_value)
    if RULES.pairs == "columns":
        low, high = tl.split(codes.reshape(ROWS, COLUMNS // 2, 2))
        stored = _axes(output, ROWS, COLUMNS // 2, RULES.block_size // 2, RULES.axis)
        output.hook.function(low & 15 | high << 4, stored, output.hook.inputs)
    elif RULES.pairs == "rows":
        low, high = tl.split(codes.reshape(ROWS // 2, 2, COLUMNS).permute(0, 2, 1))
        stored = _axes(output, ROWS // 2, COLUMNS, RULES.block_size, RULES.axis)
        output.hook.function(low & 15 | high << 4, stored, output.hook.inputs)
    else:
        output.hook.function(codes, axes, output.hook.inputs)


def _rules(how: Quantization, axis: int) -> Rules:
    value_type, pairs = how.output.data_type, how.output.packed_axis
    fraction, exponent = math.frexp(LARGEST[value_type])
    limits = torch.finfo(how.scale.torch_type)
    return Rules(
        axis,
        how.block_size,
        value_type.name,
        LARGEST[value_type],
        "" if pairs is None else "columns" if pairs == how.axis else "rows",
        exponent - 1,
        0 if how.round_scale_down else round((1 - fraction) * 2**24) - 1,
        0.0 if how.scale.data_type is DataType.FP8_E8M0 else limits.eps,
        limits.smallest_normal,
        limits.max,
    )


class _Planner(Planner):
    def __init__(self, problem: Quantize) -> None:
        self._how = how = problem.quantization
        order = tiles.memory_order(problem.source, [how.output])
        order.sort(key=lambda axis: axis == how.output.packed_axis)
        self._groups = [[axis] for axis in order]
        self._rules = _rules(how, order.index(how.axis))
        self.chain = problem.source.regrouped(self._groups)
        self._row_sizes = [how.scale.dims[axis] for axis in order]
        self._row_sizes[-1] = round_up(self._row_sizes[-1], 2 if self._rules.pairs == "rows" else 1)
        op = f"quantize{how.block_size}{'down' * how.round_scale_down}"
        self.signature = Signature.of(op, self.chain, storing(how.output), storing(how.scale))

    def tilings(self) -> list[Tiling]:
        columns = int(triton.next_power_of_2(self._how.block_size))
        return [
            Tiling(
                max(power_of_two(math.prod(self._row_sizes), elements // columns), 2),
                columns,
                warps,
            )
            for elements, warps in ((4096, 4), (2048, 4), (4096, 8))
        ]

    def launches(self, tiling: Tiling, scratch: Scratch) -> list[Launch]:
        how, sizes = self._how, self._row_sizes
        scale = _as_bytes(how.scale) if how.scale.data_type is DataType.FP8_E8M0 else how.scale
        output_sizes = [*sizes[:-1], sizes[-1] // 2] if self._rules.pairs == "rows" else sizes
        launch = self._launch(
            fused_quantize,
            tiling,
            cdiv(math.prod(sizes), tiling.rows),
            source=self._blocked(self.chain, sizes),
            output=self._blocked(
                storing(_as_bytes(how.output)).regrouped(self._groups), output_sizes
            ),
            scales=self._blocked(storing(scale).regrouped(self._groups), sizes),
            TILE=compile_time(tiling),
            RULES=compile_time(self._rules),
        )
        return [launch]

    def _blocked(self, chain: Chain, row_sizes: list[int]) -> Blocked:
        bits = index_bits(Chain((*self._row_sizes, self._how.block_size), ()))
        *outer, last = row_sizes
        rows = [*(Integer(size, bits) for size in outer), Integer(last, bits, math.gcd(last, 8))]
        sizes = tuple(size_argument([chain], axis, bits) for axis in range(len(chain.dims)))
        return Blocked(write_hook(chain, DataType.FLOAT), extent_of(rows), sizes)


def _as_bytes(tensor: TensorSpec) -> TensorSpec:
    return attrs.evolve(tensor.stored, data_type=DataType.UINT8)


class PortableQuantize(StreamingEngine):
    name = "portable_quantize"
    problem_type = Quantize

    def _plan(self, problem: Quantize, target: Target) -> Planner:
        return _Planner(problem)
