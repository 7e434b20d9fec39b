"""Group norm."""

import attrs

from hipdnn_py.errors import require
from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.primitives import Combine
from hipdnn_py.ir.sizes import Dims
from hipdnn_py.ir.tracing import Traced, Tracer
from hipdnn_py.ops.norms import formulas
from hipdnn_py.ops.norms.base import CentredNormAttributes, ForwardNormNode, channel_dims
from hipdnn_py.ops.norms.formulas import Backward, Statistics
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

    def _by_group(self, m: Tracer, given: dict[str, Traced]) -> tuple[Traced, Statistics]:
        ports = [port for port in ("x", "scale", "bias") if port in given]
        given = given | {port: _split(m, given[port], self.attributes.groups) for port in ports}
        dims = (*self._statistic_dims(), 1)
        found = formulas.statistics(m, given["x"], dims, given["epsilon"], centres=True)
        return Backward().result(m, given, found), found

    def _by_channel(self, m: Tracer, given: dict[str, Traced]) -> tuple[Traced, Statistics]:
        """A group's channels are too few for wide loads, so each channel gets statistics first."""
        x, groups, group_dims = given["x"], self.attributes.groups, (*self._statistic_dims(), 1)
        dims = (*self._x.dim[:2], *[1] * (len(self._x.dim) - 2))
        means = _split(m, m.reduce(x, Combine.MEAN, dims), groups)
        deviations = _split(m, m.reduce(x, Combine.DEVIATION, dims), groups)

        # A group's variance is that within its channels, and that between their means.
        mean = m.reduce(means, Combine.MEAN, group_dims)
        between = m.reduce(means, Combine.DEVIATION, group_dims)
        within = m.reduce(deviations, Combine.ROOT_MEAN_SQUARE, group_dims)
        inverse = formulas.inverse_of(m, [within, between], given["epsilon"])

        by_channel = Statistics(_spread(m, mean, dims), _spread(m, inverse, dims))
        return _BackwardByChannel(groups).result(m, given, by_channel), Statistics(mean, inverse)


@attrs.frozen
class _BackwardByChannel(Backward):
    """Each channel has its own copy of its group's statistics."""

    groups: int

    def _means(self, m: Tracer, sums: Traced, dims: Dims, length: int) -> Traced:
        by_channel = _split(m, super()._means(m, sums, dims, length), self.groups)
        images, groups, channels, *positions = by_channel.value.dims
        total = m.sum_to(by_channel, (images, groups, 1, *positions))
        return _spread(m, total * (1 / channels), dims)


def _split(m: Tracer, value: Traced, groups: int) -> Traced:
    """With the channels as two axes: the group, and the channel within it."""
    first, channels, *rest = value.value.dims
    return m.reshape(value, (first, groups, channels // groups, *rest))


def _spread(m: Tracer, by_group: Traced, dims: Dims) -> Traced:
    """Gives each channel its group's value. `dims` have the channels as one axis."""
    images, groups, _, *positions = by_group.value.dims
    return m.reshape(m.expand(by_group, (images, groups, dims[1] // groups, *positions)), dims)
