"""The Hopper convolution's arguments."""

import attrs
import triton.language as tl

from hipdnn_py.dispatch.target import Target
from hipdnn_py.ir.layout import cdiv
from hipdnn_py.ir.problems import Convolution
from hipdnn_py.ir.sizes import minimum
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.ir.window import Direction, Window
from hipdnn_triton.codegen.chains import write_hook
from hipdnn_triton.codegen.writer import Hook
from hipdnn_triton.common.axes import size_argument
from hipdnn_triton.common.divisors import make_divisor
from hipdnn_triton.common.hopper.descriptors import descriptor
from hipdnn_triton.conv.geometry import column_channels, source_channels
from hipdnn_triton.conv.hopper import boxes, remainders
from hipdnn_triton.conv.hopper.kernel import (
    BoxGeometry,
    conv_hopper,
    locate_in_filters,
    locate_in_image,
)
from hipdnn_triton.conv.hopper.planner import filter_matrices, inner_axis_for
from hipdnn_triton.conv.signatures import ConvTiling
from hipdnn_triton.gemm.hopper import operands
from hipdnn_triton.gemm.hopper.arguments import (
    COMPILER_OPTIONS,
    HopperConfig,
    gives_statistics,
    hopper_config,
    matrix_descriptor,
    staged_arguments,
)
from hipdnn_triton.gemm.hopper.epilogue import Epilogue
from hipdnn_triton.gemm.hopper.tilings import box_columns, staged_with
from hipdnn_triton.gemm.planner import KernelCall
from hipdnn_triton.gemm.scheduler import TileScheduler
from hipdnn_triton.runtime.arguments import Descriptor
from hipdnn_triton.runtime.compat import compile_time


@attrs.frozen(kw_only=True)
class HopperConvConfig(HopperConfig):
    is_wgrad: bool
    is_flipped: bool
    run: int  # The channels of a box of the source.
    has_subproblems: bool
    source_has_remainders: bool
    # With groups, the channels and the filters of one. The columns of a tile are then one set.
    group_channels: int
    group_filters: int


def kernel_call(
    problem: Convolution,
    boxing: boxes.Boxing,
    tiling: ConvTiling,
    scheduler: TileScheduler,
    target: Target,
) -> KernelCall:
    window = problem.window
    is_wgrad = window.direction is Direction.WGRAD
    _, tile_n, tile_k = tiling.tile
    box, has_subproblems = boxing.box_for(tiling), boxes.has_subproblems(window)

    staged = staged_with(problem, tiling, inner_axis_for(problem))
    epilogue, c = staged.epilogue, staged.first
    config = HopperConvConfig(
        **attrs.asdict(hopper_config(problem, tiling, staged), recurse=False),
        is_wgrad=is_wgrad,
        is_flipped=window.is_flipped,
        run=boxing.run_for(tiling),
        has_subproblems=has_subproblems,
        source_has_remainders=boxing.spans_strides and not has_subproblems,
        group_channels=window.channels if window.groups > 1 else 0,
        group_filters=window.filters if window.groups > 1 else 0,
    )
    columns = column_channels(window) * window.groups
    config = attrs.evolve(config, b_box_n=box_columns(tile_n, columns))
    if is_wgrad:
        b = _box_descriptor(problem.b.bare_tensor, box, config.b_box_n)
        # A box's rows are pixels, which are K. In dw, the channels along M lie together.
        config = attrs.evolve(config, a_is_transposed=True, c_is_transposed=True)
    else:
        filters = filter_matrices(problem)
        config = attrs.evolve(config, b_is_transposed=operands.is_transposed(filters))
        b_box = tile_k, config.b_box_n
        if window.groups > 1:  # A box has a set's filters, by the channels of one group.
            block = int(window.channels)
            config = attrs.evolve(config, diagonal_block=block)
            b_box = (block, tile_n) if config.b_is_transposed else (tile_k, block)
        b = matrix_descriptor(filters, *b_box)

    def result_descriptor(result: TensorSpec) -> Descriptor:
        if is_wgrad:
            return _filters_descriptor(result, window, config)
        return _box_descriptor(result, box, config.subtile_n, window if has_subproblems else None)

    source_strides = window if config.source_has_remainders else None
    geometry = _geometry(problem, boxing.axes(box), scheduler, config)
    locate = locate_in_filters if is_wgrad else locate_in_image
    return KernelCall(
        kernel=conv_hopper,
        blocks=minimum(scheduler.work_tiles, target.sm_count),
        arguments={
            "a": _box_descriptor(problem.a.bare_tensor, box, config.run, source_strides),
            "b": b,
            **staged_arguments(staged, result_descriptor),
            "epilogue": Epilogue(
                ops=write_hook(epilogue, c.data_type if c else None),
                locate=Hook(tl.constexpr(locate), geometry),
            ),
            "statistics": None,
            "scheduler": scheduler,
            "geometry": geometry,
            "CONFIG": compile_time(config),
        },
        options=COMPILER_OPTIONS,
        staged=c if gives_statistics(config, epilogue.dims[0]) else None,
    )


def _geometry(
    problem: Convolution,
    axes: tuple[boxes.BoxAxis, ...],
    scheduler: TileScheduler,
    config: HopperConvConfig,
) -> BoxGeometry:
    window, bands = problem.window, scheduler.bands
    is_wgrad = window.direction is Direction.WGRAD
    # An image's channels are its last axis, where a round size allows vector accesses.
    columns = window.filters * window.groups if is_wgrad else size_argument([problem.epilogue], -1)
    return BoxGeometry(
        axes=axes,
        runs_per_position=make_divisor(cdiv(source_channels(window), config.run)),
        filter_positions=window.filter_positions,
        source_channels=source_channels(window),
        column_channels=columns,
        boxes_per_subproblem=make_divisor(bands.rows // config.consumer_m) if bands else None,
    )


def _filters_descriptor(dw: TensorSpec, window: Window, config: HopperConvConfig) -> Descriptor:
    """Its first axis counts the splits of K. A box is at one filter position."""
    axes = [0, *range(-len(window.axes) - 2, 0)]
    dims, strides = ([sizes[axis] for axis in axes] for sizes in (dw.dims, dw.effective_strides))
    return descriptor(dw, dims, strides, [1, config.subtile_n, *[1] * len(window.axes), config.run])


def _box_descriptor(
    image: TensorSpec | None, box: tuple[int, ...], channels: int, spanned: Window | None = None
) -> Descriptor:
    """A box spans the strides of `spanned`."""
    assert image is not None
    rank = len(box) + 1  # This leaves out the GEMM's batch axes.
    dims, strides = list(image.dims[-rank:]), list(image.effective_strides[-rank:])
    if spanned:
        return descriptor(image, *remainders.described(dims, strides, spanned), [*box, 1, channels])
    return descriptor(image, dims, strides, [*box, channels])
