"""Instance norm."""

import attrs

from hipdnn_py.ops.norms.base import (
    BackwardNormNode,
    C,
    CentredNormAttributes,
    CentredNormBackwardAttributes,
    ForwardNormNode,
    NormNode,
    channel_dims,
)
from hipdnn_py.tensor import TensorAttributes


@attrs.define(kw_only=True)
class InstancenormAttributes(CentredNormAttributes):
    """The ports and options of `Graph.instancenorm`."""


@attrs.define(kw_only=True)
class InstancenormBackwardAttributes(CentredNormBackwardAttributes):
    """The ports and options of `Graph.instancenorm_backward`."""


class _NormByInstance(NormNode[C]):
    _lowest_rank = 3

    def _parameter_dims(self, port: str, parameter: TensorAttributes) -> list[int]:
        if parameter.dim == self._statistic_dims():
            return parameter.dim
        return channel_dims(port, parameter, self._x)

    def _statistic_dims(self) -> list[int]:
        return [*self._x.dim[:2], *[1] * (len(self._x.dim) - 2)]


class InstancenormNode(
    _NormByInstance[InstancenormAttributes], ForwardNormNode[InstancenormAttributes]
):
    """Normalizes each channel of each image, which are axes 1 and 0, over the other axes.

    Each image may have its own scale and bias. Returns the result, the mean and the inverse
    variance.
    """

    op = "INSTANCE_NORM"
    method = "instancenorm"


class InstancenormBackwardNode(
    _NormByInstance[InstancenormBackwardAttributes],
    BackwardNormNode[InstancenormBackwardAttributes],
):
    """Returns the gradients of an instance norm's input, scale and bias."""

    op = "INSTANCE_NORM_BACKWARD"
    method = "instancenorm_backward"
