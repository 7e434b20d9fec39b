"""The Hopper kernel's arguments."""

import attrs
import triton.language as tl

from hipdnn_py.dispatch.target import Target
from hipdnn_py.ir.layout import cdiv
from hipdnn_py.ir.problems import Convolution
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.ir.window import Direction
from hipdnn_triton.codegen.chains import write_hook
from hipdnn_triton.codegen.writer import Hook
from hipdnn_triton.common.axes import size_argument
from hipdnn_triton.common.hopper.descriptors import descriptor
from hipdnn_triton.conv.geometry import inner_and_outer
from hipdnn_triton.conv.hopper import boxes, engine
from hipdnn_triton.conv.hopper.kernel import Geometry, conv_hopper, place_in_filters, place_in_image
from hipdnn_triton.conv.keys import Algorithm
from hipdnn_triton.matmul.contraction import Call
from hipdnn_triton.matmul.hopper import launch as matmul
from hipdnn_triton.matmul.hopper.operands import dense_axis
from hipdnn_triton.matmul.jobs import Shape, divisor_of
from hipdnn_triton.runtime.arguments import Descriptor
from hipdnn_triton.runtime.compat import compile_time


@attrs.frozen(kw_only=True)
class Tile(matmul.Tile):
    is_wgrad: bool
    is_flipped: bool


def _box_descriptor(tensor: TensorSpec | None, box: tuple[int, ...], channels: int) -> Descriptor:
    assert tensor is not None
    own = slice(-len(box) - 1, None)
    dims, strides = list(tensor.dims[own]), list(tensor.effective_strides[own])
    return descriptor(tensor, dims, strides, [*box, channels])


def launch(problem: Convolution, algorithm: Algorithm, shape: Shape, target: Target) -> Call:
    window, (rows, columns, depth) = problem.window, algorithm.tile
    is_wgrad, box = window.direction is Direction.WGRAD, engine.box_of(window, algorithm)
    epilogue, c = problem.epilogue, None
    if is_wgrad:
        b, b_is_transposed = _box_descriptor(problem.b.bare_tensor, box, columns), False
    else:
        filters = engine.filter_matrices(problem)
        b = matmul.matrix_descriptor(filters, depth, columns)
        b_is_transposed = dense_axis(filters) == -2
        if epilogue.dims[0] == 1:  # A box has no axis for the splits.
            epilogue, c = matmul.tma_result(epilogue, boxes.channel_axis)
    tile = Tile(
        *(rows, columns, depth, algorithm.stages, algorithm.warps[0] // 4),
        chunk=matmul.chunk_of(columns, c),
        a_is_transposed=is_wgrad,
        b_is_transposed=b_is_transposed,
        c_is_transposed=False,
        is_wgrad=is_wgrad,
        is_flipped=window.is_flipped,
    )
    inner, outer = inner_and_outer(window)
    geometry = Geometry(
        boxes.axes_of(window, box),
        divisor_of(cdiv(inner, boxes.RUN)),
        window.taps,
        inner,
        outer if is_wgrad else size_argument([problem.epilogue], -1),
    )
    arguments = {
        "a": _box_descriptor(problem.a.bare_tensor, box, boxes.RUN),
        "b": b,
        "c": c and _box_descriptor(c, box, tile.chunk),
        "epilogue": write_hook(epilogue, c.data_type if c else None),
        "place": Hook(tl.constexpr(place_in_filters if is_wgrad else place_in_image), geometry),
        "shape": shape,
        "geometry": geometry,
        "TILE": compile_time(tile),
    }
    return conv_hopper, min(shape.jobs, target.sm_count), arguments, matmul.OPTIONS
