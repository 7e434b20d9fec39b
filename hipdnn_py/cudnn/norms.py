"""cuDNN's norms, as a table over ours."""

from hipdnn_py.cudnn import layouts
from hipdnn_py.cudnn.translation import Call, Op, Options, Translation
from hipdnn_py.errors import ErrorCode, require
from hipdnn_py.ops.base import AnyNode
from hipdnn_py.ops.norms.base import NormFwdPhase
from hipdnn_py.ops.norms.batch import BatchnormBackwardNode, BatchnormInferenceNode, BatchnormNode
from hipdnn_py.ops.norms.genstats import GenstatsNode
from hipdnn_py.ops.norms.instance import InstancenormBackwardNode, InstancenormNode
from hipdnn_py.ops.norms.layer import (
    AdaLayerNormBackwardNode,
    AdaLayerNormNode,
    LayernormBackwardNode,
    LayerNormNode,
    NormByScale,
)
from hipdnn_py.ops.norms.rms import RMSNormBackwardNode, RMSNormNode

_COMMON = "compute_data_type name"
_PHASE = "norm_forward_phase=forward_phase"


def _prepare_forward(options: Options) -> None:
    for key in ("forward_phase", "epsilon"):
        is_set = options[key] not in (None, NormFwdPhase.NOT_SET)
        require(is_set, f"{key} is not set", ErrorCode.ATTRIBUTE_NOT_SET)
    if options["forward_phase"] is NormFwdPhase.INFERENCE:
        options |= dict.fromkeys(options.keys() & {"mean", "inv_variance"})


def _prepare_backward(options: Options) -> None:
    if options["scale"] is None:
        options["dscale"] = options["dbias"] = None
    if not options.get("compute_dbias", True):
        options["dbias"] = None


def _prepare_batchnorm(options: Options) -> None:
    for statistic in ("mean", "variance"):
        if options[f"prev_running_{statistic}"] is None:
            options[f"next_running_{statistic}"] = None


def _add_norm(to: Translation, call: Call) -> None:
    """With no scale, all axes but the first are normalized. `adaptive` keeps all but the last."""
    x, scale, changes = call.options["x"], call.options["scale"], Options(adaptive=None)
    dims, is_by_scale = to.layout_of(x).dim, issubclass(call.op.node, NormByScale)
    if is_by_scale and scale is None:
        changes["normalized_dim_count"] = len(dims) - 1
    elif is_by_scale and call.options.get("adaptive"):
        require(len(dims) == 3, f"x has dims {list(dims)}; an adaptive norm needs three axes")
        changes["normalized_dim_count"] = 1
    if scale is None and "dx" in call.options:  # Our backward nodes need a scale.
        like = [1, *dims[1:]] if is_by_scale else [1, dims[1], *[1] * (len(dims) - 2)]
        part = to.add("slice", x, [slice(size) for size in like])
        changes["scale"] = to.step("cmp_ge", to.add("gen_index", part, 0), 0)
    to.add_call(call, **changes)


def _forward(node: type[AnyNode], required: str, optional: str = "", more: str = "") -> list[Op]:
    """Version 1.23 takes the phase first, and 1.35 after the tensors."""
    results = {port: port.upper() for port in node.returned_ports()}
    forms = (
        (f"{_PHASE} input=x scale? {required}", f"{optional} {_COMMON} {more}"),
        ("input=x", f"scale bias epsilon {_PHASE} {more} {_COMMON}"),
    )
    return [
        Op(
            node,
            *form,
            layouts.like_first_operand,
            results,
            prepare=_prepare_forward,
            add=_add_norm,
        )
        for form in forms
    ]


def _backward(node: type[AnyNode], statistics: str, more: str = "") -> Op:
    return Op(
        node,
        "grad=dy input=x",
        f"scale {statistics} {_COMMON} {more}",
        layouts.channels_last,
        prepare=_prepare_backward,
        add=_add_norm,
    )


NORMS: dict[str, Op | list[Op]] = {
    "layernorm": _forward(LayerNormNode, "bias? epsilon", more="adaptive"),
    "adalayernorm": _forward(AdaLayerNormNode, "", "bias epsilon"),
    "rmsnorm": _forward(RMSNormNode, "", "bias epsilon", "adaptive"),
    "instancenorm": _forward(InstancenormNode, "bias? epsilon", more="adaptive"),
    "layernorm_backward": _backward(LayernormBackwardNode, "mean inv_variance", "adaptive"),
    "adalayernorm_backward": _backward(AdaLayerNormBackwardNode, "mean inv_variance"),
    "instancenorm_backward": _backward(InstancenormBackwardNode, "mean inv_variance", "adaptive"),
    "batchnorm_backward": _backward(BatchnormBackwardNode, "mean inv_variance peer_stats"),
    "rmsnorm_backward": _backward(
        RMSNormBackwardNode, "inv_variance has_dbias", "adaptive"
    )._replace(results={"dx": "DX", "dscale": "Dscale", "dbias": "Dbias"}),
    "batchnorm": Op(
        BatchnormNode,
        "input=x scale bias",
        "in_running_mean=prev_running_mean in_running_var=prev_running_variance epsilon momentum "
        f"peer_stats {_COMMON}",
        layouts.like_first_operand,
        results={port: port.upper() for port in BatchnormNode.returned_ports()}
        | {"next_running_variance": "NEXT_RUNNING_VAR"},
        prepare=_prepare_batchnorm,
    ),
    "batchnorm_inference": Op(
        BatchnormInferenceNode,
        "input=x mean inv_variance scale bias",
        _COMMON,
        layouts.like_first_operand,
    ),
    "genstats": Op(GenstatsNode, "input=x", _COMMON, layouts.channels_last),
}
