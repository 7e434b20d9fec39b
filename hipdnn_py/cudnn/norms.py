"""cuDNN's norms, as a table over ours."""

from hipdnn_py.cudnn import layouts
from hipdnn_py.cudnn.translation import Op, Options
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
)
from hipdnn_py.ops.norms.rms import RMSNormBackwardNode, RMSNormNode

_COMMON = "compute_data_type name"
_FORWARD = "norm_forward_phase=forward_phase input=x scale"
_BACKWARD = "grad=dy input=x scale"


def _prepare_forward(options: Options) -> None:
    for key in ("forward_phase", "epsilon"):
        is_set = options[key] not in (None, NormFwdPhase.NOT_SET)
        require(is_set, f"{key} is not set", ErrorCode.ATTRIBUTE_NOT_SET)
    if options["forward_phase"] is NormFwdPhase.INFERENCE:
        options |= dict.fromkeys(options.keys() & {"mean", "inv_variance"})


def _prepare_rms_backward(options: Options) -> None:
    if not options["compute_dbias"]:
        options["dbias"] = None


def _forward(node: type[AnyNode], required: str, optional: str = "") -> Op:
    results = {port: port.upper() for port in node.returned_ports()}
    return Op(
        node,
        f"{_FORWARD} {required}",
        f"{optional} {_COMMON}",
        layouts.like_first_operand,
        results,
        prepare=_prepare_forward,
    )


def _backward(node: type[AnyNode], required: str, optional: str = "") -> Op:
    return Op(node, f"{_BACKWARD} {required}", f"{optional} {_COMMON}", layouts.channels_last)


NORMS = {
    "layernorm": _forward(LayerNormNode, "bias epsilon"),
    "adalayernorm": _forward(AdaLayerNormNode, "", "bias epsilon"),
    "rmsnorm": _forward(RMSNormNode, "", "bias epsilon"),
    "instancenorm": _forward(InstancenormNode, "bias epsilon"),
    "layernorm_backward": _backward(LayernormBackwardNode, "mean inv_variance"),
    "adalayernorm_backward": _backward(AdaLayerNormBackwardNode, "mean inv_variance"),
    "instancenorm_backward": _backward(InstancenormBackwardNode, "", "mean inv_variance"),
    "batchnorm_backward": _backward(BatchnormBackwardNode, "mean inv_variance", "peer_stats"),
    "rmsnorm_backward": _backward(
        RMSNormBackwardNode, "inv_variance has_dbias=compute_dbias"
    )._replace(
        results={"dx": "DX", "dscale": "Dscale", "dbias": "Dbias"}, prepare=_prepare_rms_backward
    ),
    "batchnorm": Op(
        BatchnormNode,
        "input=x scale bias in_running_mean=prev_running_mean in_running_var=prev_running_variance "
        "epsilon momentum",
        f"peer_stats {_COMMON}",
        layouts.like_first_operand,
        results={port: port.upper() for port in BatchnormNode.returned_ports()}
        | {"next_running_variance": "NEXT_RUNNING_VAR"},
    ),
    "batchnorm_inference": Op(
        BatchnormInferenceNode,
        "input=x mean inv_variance scale bias",
        _COMMON,
        layouts.like_first_operand,
    ),
    "genstats": Op(GenstatsNode, "input=x", _COMMON, layouts.channels_last),
}
