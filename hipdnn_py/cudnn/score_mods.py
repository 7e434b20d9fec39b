"""A script's score modifiers, as callbacks for our attention nodes."""

from collections.abc import Callable
from typing import Any

from hipdnn_py.cudnn import enums
from hipdnn_py.cudnn.ops import Ops
from hipdnn_py.cudnn.recorder import Tensor
from hipdnn_py.cudnn.translation import Call, Translation
from hipdnn_py.errors import require
from hipdnn_py.ops.pointwise_graph import PointwiseGraph
from hipdnn_py.tensor import TensorAttributes


class ScoreMod:
    """Runs the script's callback only once, though each plan has a translation of its own."""

    def __init__(self, callback: Callable[..., Tensor] | None) -> None:
        self._callback = callback
        self._traced: tuple[Tensor, list[Call], Tensor] | None = None

    def __bool__(self) -> bool:
        return self._callback is not None

    def apply(
        self, to: Translation, builder: PointwiseGraph, scores: TensorAttributes
    ) -> TensorAttributes:
        if self._callback is None:
            return scores
        if self._traced is None:
            graph = Ops()
            argument = graph.tensor(scores.dim, scores.stride, enums.data_type.FLOAT, True)
            result = self._callback(graph, argument)
            require(isinstance(result, Tensor), "a score modifier must return a graph tensor")
            self._traced = argument, graph._calls, result
        argument, calls, result = self._traced
        to.twins[argument], to.builder = scores, builder
        for call in calls:
            call(to)
        to.builder = to.graph
        return to.twin_of(result)


def options_for(
    to: Translation, scale: Any, forward: ScoreMod, bprop: ScoreMod | None
) -> dict[str, Any]:
    """Our scale must be on the host, so one on the device joins the modifiers.

    cuDNN differentiates nothing: without `score_mod_bprop`, the gradient passes unchanged.
    """
    is_on_device = isinstance(scale, Tensor) and not scale.is_pass_by_value

    def scaled(values: TensorAttributes) -> TensorAttributes:
        return values * to.twin_of(scale) if is_on_device else values

    options: dict[str, Any] = {"attn_scale": 1.0 if scale is None or is_on_device else scale}
    if forward or is_on_device:
        options["score_mod"] = lambda graph, s: forward.apply(to, graph, scaled(s))
    if bprop is not None and (bprop or forward):
        options["score_mod_bprop"] = lambda graph, ds: scaled(bprop.apply(to, graph, ds))
    return options
