"""Max, average and adaptive pooling, in both directions."""

import functools
import math
from collections.abc import Callable, Sequence

from hipdnn_py.dtypes import FLOAT_TYPES, DataType
from hipdnn_py.ir.tracing import Traced
from hipdnn_py.ops.pooling.pool import AvgPoolNode, MaxPoolNode
from hipdnn_py.ops.pooling.window import PoolWindow
from hipdnn_py.pytorch.compiler.aten.table import aten, rule
from hipdnn_py.pytorch.compiler.writer import Value, Writer, leave_out
from hipdnn_py.tensor import TensorAttributes

PerAxis = Sequence[int] | int


def _window(
    w: Writer, node_class: type[MaxPoolNode | AvgPoolNode], x: Value, rank: int, **options: object
) -> PoolWindow:
    """Over the last `rank` axes, with or without an axis for the batch."""
    if x.data_type not in FLOAT_TYPES:
        leave_out("it pools integers")
    for name, each in options.items():
        if isinstance(each, Sequence) and len(each) == 1:
            options[name] = each[0]
    missing = rank + 2 - x.rank
    image = w.builder.temporary(x.data_type, (1,) * missing + x.shape)
    window = w.node(node_class, x=image, y=TensorAttributes(data_type=x.data_type), **options).pool
    return PoolWindow(tuple(one._replace(axis=one.axis - missing) for one in window.axes))


def _max_window(
    w: Writer,
    rank: int,
    x: Value,
    window: PerAxis,
    stride: PerAxis = (),
    padding: PerAxis = 0,
    dilation: PerAxis = 1,
    ceil_mode: bool = False,
) -> PoolWindow:
    options = {"window": window, "stride": stride, "padding": padding, "dilation": dilation}
    return _window(w, MaxPoolNode, x, rank, ceil_mode=ceil_mode, **options)


def _max_pool(rank: int, w: Writer, x: Value, *options: PerAxis) -> list[Traced]:
    """PyTorch numbers the winner within its image, and we within its window."""
    window = _max_window(w, rank, x, *options)  # type: ignore[arg-type]
    largest, numbers = window.maximum(w, w.whole(x), -math.inf)
    rest, indices, pixels = w.of(numbers), w.of(numbers) * 0, 1
    for one in reversed(window.axes):
        tap = w.fmod(rest, one.window)
        rest = w.of(w.builder.cast(((rest - tap) / one.window).value, DataType.INT32))
        start = w.index(one.axis, w.result.dims) * one.stride - one.pre_padding
        indices += (start + tap * one.dilation) * pixels
        pixels *= one.input_size
    return [largest, indices]


def _max_pool_backward(rank: int, w: Writer, dy: Value, x: Value, *rest: PerAxis | Value) -> Traced:
    *options, indices = rest
    assert isinstance(indices, Value)
    window = _max_window(w, rank, x, *options)  # type: ignore[arg-type]
    first, *others = window.axes
    pixel = w.index(first.axis, x.dims)
    for one in others:
        pixel = pixel * one.input_size + w.index(one.axis, x.dims)
    return window.put_at_pixels(w, w.whole(dy), w.whole(indices), pixel)


def _average_window(
    w: Writer,
    rank: int,
    x: Value,
    window: PerAxis,
    stride: PerAxis = (),
    padding: PerAxis = 0,
    ceil_mode: bool = False,
    counts_padding: bool = True,
    divisor: int | None = None,
) -> tuple[PoolWindow, bool]:
    if divisor is not None:
        leave_out("it has a divisor of its own")
    options = {"window": window, "stride": stride, "padding": padding, "ceil_mode": ceil_mode}
    return _window(w, AvgPoolNode, x, rank, **options), counts_padding


def _average_pool(rank: int, w: Writer, x: Value, *options: PerAxis) -> Traced:
    window, counts_padding = _average_window(w, rank, x, *options)  # type: ignore[arg-type]
    return window.average(w, w.whole(x), counts_padding)


def _average_pool_backward(rank: int, w: Writer, dy: Value, x: Value, *options: PerAxis) -> Traced:
    window, counts_padding = _average_window(w, rank, x, *options)  # type: ignore[arg-type]
    return window.average_backward(w, w.whole(dy), counts_padding)


def _even_windows(x: Value, results: Sequence[int]) -> list[int]:
    pairs = list(zip(x.shape[-len(results) :], results, strict=True))
    if any(size % count for size, count in pairs):
        leave_out("its windows differ in size")
    return [size // count for size, count in pairs]


def _adaptive_pool(rank: int, w: Writer, x: Value, results: Sequence[int]) -> Traced:
    return _average_pool(rank, w, x, _even_windows(x, results))


def _adaptive_pool_backward(rank: int, w: Writer, dy: Value, x: Value) -> Traced:
    return _average_pool_backward(rank, w, dy, x, _even_windows(x, dy.shape[-rank:]))


_RULES: dict[str, Callable[..., object]] = {
    "max_pool{}d_with_indices": _max_pool,
    "max_pool{}d_with_indices_backward": _max_pool_backward,
    "avg_pool{}d": _average_pool,
    "avg_pool{}d_backward": _average_pool_backward,
    "_adaptive_avg_pool{}d": _adaptive_pool,
    "_adaptive_avg_pool{}d_backward": _adaptive_pool_backward,
}
for _name, _write in _RULES.items():
    for _rank in (2, 3):
        rule(getattr(aten, _name.format(_rank)).default)(functools.partial(_write, _rank))
