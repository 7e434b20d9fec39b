"""Layer norm and adaptive layer norm."""

from typing import ClassVar

import attrs

from hipdnn_py.errors import require
from hipdnn_py.ops.base import NodeType
from hipdnn_py.ops.norms.base import (
    BackwardNormNode,
    C,
    CentredNormAttributes,
    CentredNormBackwardAttributes,
    ForwardNormNode,
    NormNode,
    padded_dims,
)
from hipdnn_py.tensor import TensorAttributes


@attrs.define(kw_only=True)
class LayernormAttributes(CentredNormAttributes):
    """The ports and options of `Graph.layernorm` and `Graph.adalayernorm`.

    Attributes:
        normalized_dim_count: How many of the last axes are normalized. Left at 0, they are the axes
            on which `scale` is not 1, or with no scale the last one.
    """

    normalized_dim_count: int = 0


@attrs.define(kw_only=True)
class LayernormBackwardAttributes(CentredNormBackwardAttributes):
    """The ports and options of `Graph.layernorm_backward` and `Graph.adalayernorm_backward`.

    Attributes:
        normalized_dim_count: As for the forward node.
    """

    normalized_dim_count: int = 0


class NormByScale(NormNode[C]):
    """The dims of its scale tell which axes it normalizes."""

    _kept_axes: ClassVar[int] = 0  # So many of the first axes are never normalized.

    def _parameter_dims(self, port: str, parameter: TensorAttributes) -> list[int]:
        return padded_dims(port, parameter, self._x)

    def _statistic_dims(self) -> list[int]:
        dims, count = self._x.dim, getattr(self.attributes, "normalized_dim_count", 0)
        most = len(dims) - self._kept_axes
        require(0 <= count <= most, f"normalized_dim_count is {count}; x allows up to {most}")
        axes = list(range(len(dims) - count, len(dims)))
        parameters = [(p, t) for p, t in self._present(("scale", "bias")).items() if t.dim]
        if parameters and not axes:
            sizes = self._parameter_dims(*parameters[0])
            axes = [axis for axis in range(self._kept_axes, len(dims)) if sizes[axis] != 1]
        axes = axes or [len(dims) - 1]
        return [1 if axis in axes else size for axis, size in enumerate(dims)]


class LayerNormNode(NormByScale[LayernormAttributes], ForwardNormNode[LayernormAttributes]):
    """Gives each row a mean of 0 and a variance of 1, and then applies a scale and a bias.

    Returns the result, the mean and the inverse variance.
    """

    node_type = NodeType.LAYER_NORM
    method = "layernorm"
    _needed_by_hipdnn = ("forward_phase", "epsilon", "scale", "bias")


class LayernormBackwardNode(
    NormByScale[LayernormBackwardAttributes], BackwardNormNode[LayernormBackwardAttributes]
):
    """Returns the gradients of a layer norm's input, scale and bias."""

    node_type = NodeType.LAYERNORM_BACKWARD
    method = "layernorm_backward"


class AdaLayerNormNode(NormByScale[LayernormAttributes], ForwardNormNode[LayernormAttributes]):
    """A layer norm in which each sample, along axis 0, has its own scale and bias."""

    op = "ADAPTIVE_LAYER_NORM"
    method = "adalayernorm"
    _kept_axes = 1
    _lowest_rank = 2


class AdaLayerNormBackwardNode(
    NormByScale[LayernormBackwardAttributes], BackwardNormNode[LayernormBackwardAttributes]
):
    """Returns the gradients of an adaptive layer norm's input, scale and bias."""

    op = "ADAPTIVE_LAYER_NORM_BACKWARD"
    method = "adalayernorm_backward"
    _kept_axes = 1
    _lowest_rank = 2
