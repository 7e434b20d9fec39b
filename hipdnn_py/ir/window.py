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
    """Tap t of output o lies on the image at `o * stride + t * dilation - padding`."""

    image: int
    taps: int
    output: int
    padding: int
    stride: int
    dilation: int

    @property
    def is_one_unpadded_tap(self) -> bool:
        return self.taps == 1 and not self.padding and (self.output - 1) * self.stride < self.image


@attrs.frozen
class Window:
    direction: Direction
    batch: int
    groups: int
    channels: int  # These two are of one group.
    filters: int
    axes: tuple[SpatialAxis, ...]
    is_flipped: bool  # Whether the taps run backwards through the filter, as in true convolution.

    @property
    def taps(self) -> int:
        return math.prod(axis.taps for axis in self.axes)

    @property
    def pixels(self) -> int:
        """Of the output, over the whole batch."""
        return self.batch * math.prod(axis.output for axis in self.axes)

    @property
    def products(self) -> int:
        return self.pixels * self.taps * self.groups * self.channels * self.filters

    @property
    def terms(self) -> int:
        """The most products in one sum."""
        if self.direction is Direction.WGRAD:
            return self.pixels
        return self.taps * (self.channels if self.direction is Direction.FPROP else self.filters)
