"""Which convolutions the Hopper kernel takes, and its tiles."""

import functools
import math
from collections.abc import Iterator

import attrs

from hipdnn_py.dispatch.engine import supported_if
from hipdnn_py.ir.chain import Chain, merged_axes
from hipdnn_py.ir.layout import cdiv, round_up
from hipdnn_py.ir.problems import Convolution, operand_names
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.ir.window import Direction, Window
from hipdnn_triton.common.support import check_is_hopper, gluon_module
from hipdnn_triton.conv.geometry import ImplicitSize, column_channels, source_channels
from hipdnn_triton.conv.hopper import boxes, remainders
from hipdnn_triton.conv.hopper.boxes import Boxing
from hipdnn_triton.conv.planner import ConvPlanner
from hipdnn_triton.conv.signatures import ConvTiling, conv_tiling
from hipdnn_triton.gemm.cost_model import Cost
from hipdnn_triton.gemm.hopper.operands import contiguous_axis
from hipdnn_triton.gemm.hopper.staging import InnerAxis
from hipdnn_triton.gemm.hopper.tilings import TileTable, hopper_tilings
from hipdnn_triton.gemm.planner import KernelCall
from hipdnn_triton.gemm.scheduler import Bands, make_scheduler
from hipdnn_triton.gemm.signatures import main_tensor, pairs_results

_MOST_SPATIAL_AXES = 3  # A descriptor has 5 axes.
_SMALLEST_BOX, _LARGEST_BOX = 64, 128  # In pixels.
_MOST_PADDING = 2  # If boxes bring more than this many times the data, gathering is faster.
_FEWEST_CHANNELS = 8
_FEWEST_IN_GROUP = 4  # With fewer channels, nearly all of a set's products would be dropped.
_SET_FILTERS = (32, 64, 128, 256)  # A tile's columns are one set.
_GROUP_SIZES = (16, 32, 64)  # In fprop and dgrad. No wgmma has a shorter K.
_MOST_SUBPROBLEMS = 9
_TILES: TileTable = {
    "cooperative": [(128, 256), (128, 192), (128, 160), (128, 128), (128, 64), (256, 64)],
    "pingpong": [(128, 128), (128, 64), (128, 32), (128, 16), (64, 256)],
    "streamk": [(128, 256)],
}
_GROUPED_TILES: TileTable = {"cooperative": [(256, 64), (128, 64)], "pingpong": [(128, 64)]}
# In wgrad a consumer's rows are one run of channels, so it has exactly 64.
_WGRAD_TILES: TileTable = {
    "cooperative": [(128, 256), (128, 192), (128, 160), (128, 128), (128, 64), (128, 32)],
    "pingpong": [(64, 256)],
    "streamk": [(128, 256)],
}


def filter_matrices(problem: Convolution) -> TensorSpec:
    """w as a batch of K x N matrices, one for each filter position."""
    channel_axis = len(problem.b.dims) - 1
    filter_axis = channel_axis - len(problem.window.axes) - 1
    *others, positions = merged_axes(range(filter_axis + 1, channel_axis), problem.b) or [[]]
    supported_if(not others, "w's filter positions are not evenly spaced")
    if problem.window.direction is Direction.DGRAD:
        return problem.b.regrouped([positions, [filter_axis], [channel_axis]]).inputs[0]
    return problem.b.regrouped([positions, [channel_axis], [filter_axis]]).inputs[0]


def inner_axis_for(problem: Convolution) -> InnerAxis:
    window, dims = problem.window, problem.epilogue.dims
    if window.direction is Direction.WGRAD:
        # With groups, most of a tile is dropped. In 3-D, a box would need more axes than TMA has.
        has_boxes = window.groups == 1 and len(window.axes) < _MOST_SPATIAL_AXES
    else:  # An image's box has no axis for the splits of K.
        has_boxes = dims[0] == 1

    def inner_axis(result: TensorSpec) -> int | None:
        if boxes.has_subproblems(window) and not remainders.can_describe(result, window):
            return None
        return boxes.contiguous_channels(result) if has_boxes else None

    return inner_axis


def boxing_for(problem: Convolution) -> Boxing:
    """A box of the source spans a stride only where the batch is too small to fill it."""
    window, source = problem.window, problem.a.bare_tensor
    dense, spanning = Boxing(window, spans_strides=False), Boxing(window, spans_strides=True)
    if boxes.has_subproblems(window):
        return spanning
    if source and boxes.has_stride(window) and remainders.can_describe(source, window):
        return min(dense, spanning, key=lambda one: one.box_count(one.best_box(_LARGEST_BOX)))
    return dense


def set_filters(window: Window) -> int | None:
    """The filters of a *set* in wgrad: as many groups as fill one run of channels, or else None.

    The kernel multiplies each channel of a set with each of its filters, and keeps the pairs of one
    group. In fprop and dgrad that would spread an infinity to other groups, so they have no sets.
    """
    groups, rest = divmod(boxes.LONGEST_RUN, window.channels)
    has_sets = not rest and window.groups % groups == 0
    return groups * window.filters if has_sets and window.channels >= _FEWEST_IN_GROUP else None


class HopperConvPlanner(ConvPlanner):
    def check(self) -> None:
        check_is_hopper(self.target)
        problem, window = self.normalized, self.window
        supported_if(
            problem.product_type.is_16_bit,
            f"its products are {problem.product_type.value}, not fp16 or bf16",
        )
        if window.groups > 1:
            self._check_groups()
        supported_if(len(window.axes) <= _MOST_SPATIAL_AXES, "it takes at most 3 spatial axes")
        if boxes.has_subproblems(window):
            supported_if(
                math.prod(axis.stride for axis in window.axes) <= _MOST_SUBPROBLEMS
                and all(1 in (axis.stride, axis.dilation) for axis in window.axes),
                f"in dgrad, its strides multiply to at most {_MOST_SUBPROBLEMS}, with no dilation",
            )
        a_name, b_name = operand_names(window)
        self._check_operand(a_name, problem.a)
        self._check_operand(b_name, problem.b)
        self._check_boxes_are_filled()
        super().check()

    def _check_groups(self) -> None:
        window = self.window
        if window.direction is Direction.WGRAD:
            supported_if(
                set_filters(window) in _SET_FILTERS,
                f"whole groups must fill {boxes.LONGEST_RUN} channels and a tile of filters",
            )
            return
        supported_if(
            window.channels == window.filters
            and window.channels in _GROUP_SIZES
            and window.channels * window.groups % boxes.LONGEST_RUN == 0,
            f"a group must have as many channels as filters, one of {_GROUP_SIZES}, and whole "
            f"groups must add up to {boxes.LONGEST_RUN}",
        )
        w_strides = main_tensor(self.normalized.b).effective_strides
        supported_if(w_strides[-1] == 1, "with groups, TMA needs w's channels last")
        supported_if(not pairs_results(self.normalized), "with groups, it pairs no results")

    def _check_operand(self, name: str, chain: Chain) -> None:
        tensor = chain.bare_tensor
        supported_if(
            tensor and tensor.data_type is self.problem.operand_type,
            f"it takes no prologue or conversion, and {name} has one",
        )
        assert tensor is not None
        if name == "w":
            inner_axis = contiguous_axis(filter_matrices(self.normalized))
        else:
            inner_axis = boxes.contiguous_channels(tensor)
        supported_if(
            inner_axis is not None,
            f"TMA needs {name}'s channels last, and its address and other strides to be "
            "multiples of 16 bytes",
        )

    @functools.cached_property
    def _boxing(self) -> Boxing:
        return boxing_for(self.normalized)

    def _check_boxes_are_filled(self) -> None:
        boxing = self._boxing
        box_count = boxing.box_count(boxing.best_box(_SMALLEST_BOX))
        has_pixels = box_count * _SMALLEST_BOX <= _MOST_PADDING * math.prod(boxing.pixel_counts)
        supported_if(
            has_pixels and source_channels(self.window) * self.window.groups >= _FEWEST_CHANNELS,
            f"boxes of {_SMALLEST_BOX} pixels by a run of channels would be mostly empty",
        )

    def why_no_split(self) -> str:
        return "a stride in dgrad" if boxes.has_subproblems(self.window) else super().why_no_split()

    def unchecked_tilings(self) -> Iterator[tuple[ConvTiling, Cost]]:
        problem, window = self.normalized, self.window
        is_wgrad = window.direction is Direction.WGRAD
        channels_along_k = None if is_wgrad else source_channels(window)
        tiles = _WGRAD_TILES if is_wgrad else _TILES
        if window.groups > 1 and not is_wgrad:
            tiles, channels_along_k = _GROUPED_TILES, boxes.LONGEST_RUN
        elif window.groups > 1:
            tiles = {"cooperative": [(128, n) for n in _SET_FILTERS if n == set_filters(window)]}
        if boxes.has_subproblems(window):  # Their mainloops differ in length.
            tiles = {schedule: sizes for schedule, sizes in tiles.items() if schedule != "streamk"}
        found = hopper_tilings(
            problem,
            tiles,
            inner_axis_for(problem),
            extents=(None, column_channels(window) * window.groups, channels_along_k),
            longest_k=boxes.LONGEST_RUN,
        )
        # Most subproblems are shorter than the longest.
        positions = boxes.positions_by_subproblem(window)
        share = sum(positions) / len(positions) / positions[0] if len(positions) > 1 else 1
        for tiling, cost in found:
            yield conv_tiling(tiling), attrs.evolve(cost, per_k_tile=cost.per_k_tile * share)

    def implicit_size(self, tiling: ConvTiling) -> ImplicitSize:
        window, boxing = self.window, self._boxing
        box, positions = boxing.box_for(tiling), boxes.positions_by_subproblem(window)
        pixels = boxing.box_count(box) * math.prod(box)
        if boxes.has_subproblems(window):
            pixels = round_up(pixels, tiling.tile[0]) * len(positions)
        return ImplicitSize(
            pixels=pixels,
            columns=column_channels(window) * window.groups,
            patch=positions[0] * round_up(source_channels(window), boxing.run_for(tiling)),
        )

    def kernel_call(self, problem: Convolution, tiling: ConvTiling, split_k: int) -> KernelCall:
        size = self.gemm_size(problem, tiling)
        scheduler = make_scheduler(size, tiling.tile, split_k)
        if boxes.has_subproblems(self.window):
            positions = boxes.positions_by_subproblem(self.window)
            runs = cdiv(source_channels(self.window), self._boxing.run_for(tiling))
            bands = Bands(size.m // len(positions), tuple(count * runs for count in positions))
            scheduler = scheduler._replace(bands=bands)
        launch = gluon_module("conv.hopper.launch")
        return launch.kernel_call(problem, self._boxing, tiling, scheduler, self.target)
