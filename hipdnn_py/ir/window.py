"""How a convolution's filters lie over its image."""

import enum
import math

import attrs


class Direction(enum.Enum):
    """What is computed, and from which two operands."""

    FPROP = "fprop"  # The output, from the image and the filters.
    DGRAD = "dgrad"  # The image, from the output and the filters.
    WGRAD = "wgrad"  # The filters, from the image and the output.


@attrs.frozen
class SpatialAxis:
    """For output o, filter position p meets the image at `o * stride + p * dilation - padding`."""

    image: int
    filter_size: int
    output: int
    padding: int
    stride: int
    dilation: int

    @property
    def is_one_wide_unpadded(self) -> bool:
        """Whether the filter has size 1, and never lies on padding at either end."""
        last_read = (self.output - 1) * self.stride
        return self.filter_size == 1 and not self.padding and last_read < self.image


@attrs.frozen
class Window:
    direction: Direction
    batch: int
    groups: int
    channels: int  # These two are of one group.
    filters: int
    axes: tuple[SpatialAxis, ...]
    is_flipped: bool  # Whether the filter is read backwards, as in true convolution.

    @property
    def is_matmul(self) -> bool:
        """Whether each pixel of the output follows from the same pixel of the image alone."""
        return self.groups == 1 and all(
            axis.is_one_wide_unpadded and axis.image == axis.output for axis in self.axes
        )

    @property
    def filter_positions(self) -> int:
        return math.prod(axis.filter_size for axis in self.axes)

    @property
    def pixels(self) -> int:
        """Of the output, over the whole batch."""
        return self.batch * math.prod(axis.output for axis in self.axes)

    @property
    def products(self) -> int:
        return self.pixels * self.filter_positions * self.groups * self.channels * self.filters

    @property
    def terms(self) -> int:
        """The most products in one sum."""
        if self.direction is Direction.WGRAD:
            return self.pixels
        channels = self.channels if self.direction is Direction.FPROP else self.filters
        return self.filter_positions * channels
