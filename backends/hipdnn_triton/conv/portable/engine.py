"""The portable convolution's tiles and arguments."""

import math
from collections.abc import Iterator

import triton.language as tl

from hipdnn_py.dispatch.target import Target
from hipdnn_py.dtypes import TORCH_TYPES
from hipdnn_py.errors import require
from hipdnn_py.fusion.problems import Convolution
from hipdnn_py.nodes.window import Direction, Window
from hipdnn_triton.chains import hook_of
from hipdnn_triton.codegen import triton_type
from hipdnn_triton.compat import compile_time
from hipdnn_triton.contraction import Call, Cost
from hipdnn_triton.conv.geometry import (
    Geometry,
    geometry_of,
    implicit_sizes,
    inner_and_outer,
    run_length,
)
from hipdnn_triton.conv.keys import Algorithm, specialization_of
from hipdnn_triton.conv.planning import ConvolutionEngine
from hipdnn_triton.conv.portable.kernels import (
    Tile,
    conv_depthwise,
    conv_portable,
    conv_wgrad_portable,
)
from hipdnn_triton.matmul import portable
from hipdnn_triton.matmul.jobs import shape_of
from hipdnn_triton.pointwise.tiles import power_of_two

_NARROW_TILES = ((128, 32, 64, 4, 4), (128, 16, 64, 4, 4))  # For few filters, beside the matmul's.
_FIXED_TAPS = {"Default": 0, "Filter1x1Pad0": 1, "Filter3x3": 3}
_SECTOR_BYTES = 32  # A shorter run of channels costs as much to load.
_DEPTHWISE_ELEMENTS, _DEPTHWISE_COLUMNS = (2048, 4096), 64
_DEPTHWISE_PRODUCTS_PER_CYCLE = 32


def _run_and_geometry(window: Window, algorithm: Algorithm) -> tuple[int, Geometry]:
    (rows, columns, depth), merged = algorithm.tile, algorithm.groups_merged
    longest = rows if window.direction is Direction.WGRAD else depth
    run = run_length(inner_and_outer(window)[0] * merged, longest)
    return run, geometry_of(window, merged, run, columns)


def _depthwise_algorithms(window: Window) -> Iterator[tuple[Algorithm, Cost]]:
    columns = power_of_two(window.groups, _DEPTHWISE_COLUMNS)
    for elements in _DEPTHWISE_ELEMENTS:
        tile = (elements // columns, columns, columns)
        how = ("portable", tile, (4,), 1, "direct", False, False, specialization_of(window))
        yield Algorithm(*how, columns), Cost(elements / _DEPTHWISE_PRODUCTS_PER_CYCLE, 1000, 4)


class PortableConvolution(ConvolutionEngine):
    name = "portable_conv"
    priority = 10

    def _of_any_size(self, problem: Convolution) -> Iterator[tuple[Algorithm, Cost]]:
        window, item_bytes = problem.window, TORCH_TYPES[problem.operand_type].itemsize
        inner, outer = inner_and_outer(window)
        if inner == outer == 1 and window.direction is not Direction.WGRAD:
            yield from _depthwise_algorithms(window)
            return
        for base, cost in portable.algorithms_of(problem, _NARROW_TILES):
            fitting = min(max(base.tile[1] // outer, 1), window.groups)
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
        return implicit_sizes(geometry, run, algorithm.tile[1])

    def call(self, problem: Convolution, algorithm: Algorithm, splits: int, target: Target) -> Call:
        window = problem.window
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
        kernel = conv_wgrad_portable if window.direction is Direction.WGRAD else conv_portable
        kernel = conv_depthwise if algorithm.scheduler == "direct" else kernel
        operands = (
            hook_of(chain, problem.operand_type, padded=True, gathered=True)
            for chain in (problem.a, problem.b)
        )
        constants = compile_time(tile), tl.constexpr(triton_type(problem.sum_type))
        values = *operands, hook_of(problem.epilogue), shape, geometry, *constants
        arguments = dict(zip(kernel.arg_names, values, strict=True))
        return kernel, shape.jobs, arguments, portable.options_of(algorithm)
