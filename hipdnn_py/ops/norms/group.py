"""Group norm."""

import attrs

from hipdnn_py.errors import require
from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.primitives import Combine
from hipdnn_py.ir.tracing import Traced, Tracer
from hipdnn_py.ops.norms import formulas
from hipdnn_py.ops.norms.base import CentredNormAttributes, ForwardNormNode, channel_dims
from hipdnn_py.ops.norms.formulas import Statistics
from hipdnn_py.tensor import TensorAttributes


@attrs.define(kw_only=True)
class GroupnormAttributes(CentredNormAttributes):
    """The ports and options of `Graph.groupnorm`.

    Attributes:
        groups: Into how many equal groups the channels fall. It is the size of the statistics'
            axis 1.
    """

    groups: int = 1


class GroupnormNode(ForwardNormNode[GroupnormAttributes]):
    """Normalizes each group of channels of each image. The scale and the bias go by channel.

    Returns the result, the mean and the inverse variance.
    """

    op = "GROUP_NORM"
    method = "groupnorm"
    _lowest_rank = 2

    def _parameter_dims(self, port: str, parameter: TensorAttributes) -> list[int]:
        return channel_dims(port, parameter, self._x)

    def _statistic_dims(self) -> list[int]:
        (images, channels, *positions), groups = self._x.dim, self.attributes.groups
        require(
            groups > 0 and channels % groups == 0,
            f"groups is {groups}; it must divide the {channels} channels of x ({self._x.label})",
        )
        return [images, groups, *[1] * len(positions)]

    def lower(self, builder: Builder) -> None:
        m = Tracer(builder)
        given = self._operands(m)
        has_channels_last = len(self._x.dim) > 2 and self._x.stride[1] == 1
        y, found = (self._by_channel if has_channels_last else self._by_group)(m, given)
        self._write(m, {"mean": found.mean, "inv_variance": found.inverse, "y": y})

    def _split(self, m: Tracer, value: Traced) -> Traced:
        """With the channels as two axes: the group, and the channel within it."""
        (first, channels, *rest), groups = value.value.dims, self.attributes.groups
        return m.reshape(value, (first, groups, channels // groups, *rest))

    def _by_group(self, m: Tracer, given: dict[str, Traced]) -> tuple[Traced, Statistics]:
        x, scale, bias = (
            self._split(m, given[port]) if port in given else None
            for port in ("x", "scale", "bias")
        )
        assert x is not None
        dims = (*self._statistic_dims(), 1)
        found = formulas.statistics(m, x, dims, given["epsilon"], centres=True)
        return formulas.normalized(x, found, scale, bias), found

    def _by_channel(self, m: Tracer, given: dict[str, Traced]) -> tuple[Traced, Statistics]:
        """A group's channels are too few for wide loads, so each channel gets statistics first."""
        x, group_dims = given["x"], (*self._statistic_dims(), 1)
        dims = (*self._x.dim[:2], *[1] * (len(self._x.dim) - 2))
        means = self._split(m, m.reduce(x, Combine.MEAN, dims))
        deviations = self._split(m, m.reduce(x, Combine.DEVIATION, dims))

        # A group's variance is that within its channels, and that between their means.
        mean = m.reduce(means, Combine.MEAN, group_dims)
        within = m.reduce(deviations, Combine.ROOT_MEAN_SQUARE, group_dims)
        between = m.reduce(means, Combine.DEVIATION, group_dims)
        inverse = formulas.inverse_of(m, [within, between], given["epsilon"])

        def by_channel(value: Traced) -> Traced:
            return m.reshape(m.expand(value, means.value.dims), dims)

        factor = by_channel(inverse) * given["scale"] if "scale" in given else by_channel(inverse)
        y = formulas.normalized(x, Statistics(by_channel(mean), factor), None, given.get("bias"))
        return y, Statistics(mean, inverse)
