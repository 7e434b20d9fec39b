"""RMS norm: a layer norm that subtracts no mean."""

from collections.abc import Mapping
from typing import ClassVar

import attrs

from hipdnn_py.ops.attributes import GraphAttributes
from hipdnn_py.ops.base import NodeType
from hipdnn_py.ops.norms.base import (
    BackwardNormNode,
    ForwardNormNode,
    NormBackwardAttributes,
    PhasedNormAttributes,
)
from hipdnn_py.ops.norms.layer import NormByScale
from hipdnn_py.tensor import TensorAttributes


@attrs.define(kw_only=True)
class RMSNormAttributes(PhasedNormAttributes):
    """The ports and options of `Graph.rmsnorm`.

    Attributes:
        normalized_dim_count: As for a layer norm.
    """

    aliases: ClassVar[Mapping[str, str]] = {"inv_rms": "inv_variance"}

    normalized_dim_count: int = 0


@attrs.define(kw_only=True)
class RMSNormBackwardAttributes(NormBackwardAttributes):
    """The ports and options of `Graph.rmsnorm_backward`.

    Attributes:
        compute_dbias: Whether to return the gradient of a bias too. Otherwise it is None.
        normalized_dim_count: As for the forward node.
    """

    aliases: ClassVar[Mapping[str, str]] = {"inv_rms": "inv_variance"}

    compute_dbias: bool = False
    normalized_dim_count: int = 0


class RMSNormNode(NormByScale[RMSNormAttributes], ForwardNormNode[RMSNormAttributes]):
    """Divides each row by the root of its mean square, and then applies a scale.

    A row runs along the axes on which the scale is not 1. Returns the result and that divisor's
    inverse.
    """

    node_type = NodeType.RMS_NORM
    method = "rmsnorm"
    optional_arguments = ("scale",)
    optional_results = _statistics = ("inv_variance",)
    _suffixes: ClassVar = {"inv_variance": "INV_RMS"}
    _centres = False
    _needed_by_hipdnn = ("scale", "epsilon", "forward_phase")


class RMSNormBackwardNode(
    NormByScale[RMSNormBackwardAttributes], BackwardNormNode[RMSNormBackwardAttributes]
):
    """Returns the gradients of an RMS norm's input, scale and bias."""

    node_type = NodeType.RMS_NORM_BACKWARD
    method = "rmsnorm_backward"
    required_ports = ("dy", "x", "scale", "dx", "dscale")
    optional_arguments = _statistics = _needed_by_hipdnn = ("inv_variance",)
    optional_results = ("dbias",)
    _suffixes: ClassVar = {"inv_variance": "INV_RMS"}
    _centres = False

    @classmethod
    def fill_defaults(
        cls, attributes: RMSNormBackwardAttributes, settings: GraphAttributes
    ) -> None:
        if attributes.compute_dbias and attributes.dbias is None:
            attributes.dbias = TensorAttributes(is_virtual=True)
