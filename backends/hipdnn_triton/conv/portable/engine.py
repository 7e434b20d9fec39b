"""The portable convolution's tiles and arguments."""

import math
from collections.abc import Iterator

import attrs
import triton.language as tl

from hipdnn_py.dispatch.target import Target
from hipdnn_py.dtypes import TORCH_TYPES
from hipdnn_py.errors import require
from hipdnn_py.ir.problems import Convolution
from hipdnn_py.ir.window import Direction, Window
from hipdnn_triton.codegen.chains import write_hook
from hipdnn_triton.codegen.writer import triton_type
from hipdnn_triton.conv.geometry import (
    Geometry,
    geometry_of,
    implicit_sizes,
    inner_and_outer,
    run_length,
)
from hipdnn_triton.conv.keys import Algorithm, specialization_of
from hipdnn_triton.conv.planning import ConvolutionEngine
from hipdnn_triton.conv.portable import depthwise
from hipdnn_triton.conv.portable.kernels import Tile, conv_portable, conv_wgrad_portable
from hipdnn_triton.matmul import portable
from hipdnn_triton.matmul.contraction import Call, Cost
from hipdnn_triton.matmul.jobs import shape_of
from hipdnn_triton.runtime.compat import compile_time

_NARROW_TILES = ((128, 32, 64, 4, 4), (128, 16, 64, 4, 4))  # For few filters, beside the matmul's.
_FIXED_TAPS = {"Default": 0, "Filter1x1Pad0": 1, "Filter3x3": 3}
_FEW_CHANNELS = 32  # In a group. From there on, merging only adds products of zeros.
_SECTOR_BYTES = 32  # A shorter run of channels costs as much to load.


def _run_and_geometry(window: Window, algorithm: Algorithm) -> tuple[int, Geometry]:
    (rows, columns, depth), merged = algorithm.tile, algorithm.groups_merged
    if algorithm.scheduler == "direct":
        return columns, depthwise.geometry_for(window, algorithm)
    longest = rows if window.direction is Direction.WGRAD else depth
    run = run_length(inner_and_outer(window)[0] * merged, longest)
    return run, geometry_of(window, merged, run, columns)


class PortableConvolution(ConvolutionEngine):
    name = "portable_conv"
    priority = 10

    def _of_any_size(self, problem: Convolution) -> Iterator[tuple[Algorithm, Cost]]:
        window, item_bytes = problem.window, TORCH_TYPES[problem.operand_type].itemsize
        inner, outer = inner_and_outer(window)
        if inner == outer == 1:
            yield from depthwise.algorithms_of(window)
            return
        for base, cost in portable.algorithms_of(problem, _NARROW_TILES):
            fitting = min(max(base.tile[1] // outer, 1), window.groups)
            fitting = fitting if min(inner, outer) < _FEW_CHANNELS else 1
            for merged in dict.fromkeys((1, fitting)):
                slowdown = math.sqrt(max(_SECTOR_BYTES / (inner * merged * item_bytes), 1))
                algorithm = Algorithm.of(base, specialization_of(window), merged)
                yield algorithm, cost._replace(per_step=cost.per_step * slowdown)

    def check_algorithm(self, problem: Convolution, algorithm: Algorithm) -> None:
        window = problem.window
        if algorithm.scheduler == "direct":
            own = [one for one, _ in self.algorithms(problem)]
            require(
                algorithm in own, "the direct kernel is for depthwise filters, in its own tiles"
            )
            return
        portable.check_algorithm(problem, algorithm)
        fitting = dict.fromkeys((specialization_of(window), "Default"))
        require(
            algorithm.specialization in fitting,
            f"{algorithm.specialization} does not fit this kernel with these taps, padding and "
            f"strides; choose {' or '.join(fitting)}",
        )
        require(
            1 <= algorithm.groups_merged <= window.groups,
            f"groups_merged is {algorithm.groups_merged}; there are {window.groups} groups",
        )

    def _implicit_sizes(self, window: Window, algorithm: Algorithm) -> tuple[int, int, int]:
        run, geometry = _run_and_geometry(window, algorithm)
        positions, columns, patch = implicit_sizes(geometry, run, algorithm.tile[1])
        is_direct = algorithm.scheduler == "direct"
        return positions, columns, depthwise.padded_patch(window, patch) if is_direct else patch

    def call(self, problem: Convolution, algorithm: Algorithm, splits: int, target: Target) -> Call:
        window, is_direct = problem.window, algorithm.scheduler == "direct"
        run, geometry = _run_and_geometry(window, algorithm)
        shape = shape_of(self.tiled_as(problem, algorithm), algorithm.tile, splits)
        tile = Tile(
            *algorithm.tile,
            *portable.precision_of(problem),
            run=run,
            merged=algorithm.groups_merged,
            taps=_FIXED_TAPS[algorithm.specialization],
            is_dgrad=window.direction is Direction.DGRAD,
            is_flipped=window.is_flipped,
        )
        if is_direct:
            _, count, length, are_full = depthwise.chunks_of(window)
            tile = attrs.evolve(tile, chunks=count, chunk=length, has_short_chunks=not are_full)
        if window.direction is Direction.WGRAD:
            kernel = depthwise.conv_wgrad_depthwise if is_direct else conv_wgrad_portable
        else:
            kernel = depthwise.conv_depthwise if is_direct else conv_portable
        operands = (
            write_hook(chain, problem.operand_type, padded=True, gathered=len(window.axes) + 2)
            for chain in (problem.a, problem.b)
        )
        constants = compile_time(tile), tl.constexpr(triton_type(problem.accumulator_type))
        values = *operands, write_hook(problem.epilogue), shape, geometry, *constants
        arguments = dict(zip(kernel.arg_names, values, strict=True))
        return kernel, shape.jobs, arguments, portable.options_of(algorithm)
