"""The three convolution nodes. Each has an image, filters and an output, and computes one."""

import enum
import numbers
from collections.abc import Sequence
from typing import ClassVar, TypeVar

import attrs
from typing_extensions import Self

from hipdnn_py.errors import ErrorCode, require
from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.primitives import constant, copy
from hipdnn_py.ir.window import Direction, SpatialAxis, Window
from hipdnn_py.ops.attributes import GraphAttributes, Input, OpAttributes, Output
from hipdnn_py.ops.base import Node, NodeType
from hipdnn_py.ops.products import lower_product

PerAxis = Sequence[int] | int  # One number serves every spatial axis.

# Each option's least value, which is also its default in the methods of `Graph`.
LEAST = {"pre_padding": 0, "post_padding": 0, "stride": 1, "dilation": 1}
_ONLY_EMPTY_BATCH = "every size must be positive, except that a batch may be empty"


class ConvolutionMode(enum.Enum):
    """Whether a filter is applied as it is, as in PyTorch, or reversed on each spatial axis."""

    NOT_SET = 0
    CROSS_CORRELATION = 1
    CONVOLUTION = 2


@attrs.define(kw_only=True)
class ConvAttributes(OpAttributes):
    """What the three convolutions share.

    Attributes:
        pre_padding: The zeros before the image: a count for each spatial axis, or one for all.
        post_padding: The zeros after the image. Both default to 0.
        padding: Sets both paddings at once.
        stride: The distance in the image between outputs, which defaults to 1.
        dilation: The distance in the image between a filter's elements, which defaults to 1.
        convolution_mode: `CROSS_CORRELATION` is PyTorch's, and `CONVOLUTION` reverses the filters.
        allow_tf32: Whether float32 operands may be rounded to TF32, which is much faster.
    """

    aliases: ClassVar = {"padding": "pre_padding"}

    pre_padding: PerAxis = ()
    post_padding: PerAxis = ()
    stride: PerAxis = ()
    dilation: PerAxis = ()
    convolution_mode: ConvolutionMode = ConvolutionMode.CROSS_CORRELATION
    allow_tf32: bool = False

    def set_padding(self, padding: PerAxis) -> Self:
        """Sets `pre_padding` and `post_padding`, and returns self."""
        self.pre_padding = self.post_padding = padding
        return self

    padding = property(lambda self: self.pre_padding, set_padding)


@attrs.define(kw_only=True)
class ConvFpropAttributes(ConvAttributes):
    """The ports and options of `Graph.conv_fprop`.

    Attributes:
        x: The image, `[N, C, *image]`.
        w: The filters, `[K, C / groups, *filter]`. The channels of `x` and `w` give the groups.
        y: The output, `[N, K, *output]`.
    """

    x: Input = None
    w: Input = None
    y: Output = None


@attrs.define(kw_only=True)
class ConvDgradAttributes(ConvAttributes):
    """The ports and options of `Graph.conv_dgrad`.

    Attributes:
        dy: The gradient of the forward convolution's output.
        w: Its filters.
        dx: The gradient of its image.
    """

    dy: Input = None
    w: Input = None
    dx: Output = None


@attrs.define(kw_only=True)
class ConvWgradAttributes(ConvAttributes):
    """The ports and options of `Graph.conv_wgrad`.

    Attributes:
        x: The forward convolution's image.
        dy: The gradient of its output.
        dw: The gradient of its filters.
    """

    x: Input = None
    dy: Input = None
    dw: Output = None


A = TypeVar("A", bound=ConvAttributes)


def is_unset(value: object) -> bool:
    return isinstance(value, Sequence) and not value


class ConvolutionNode(Node[A]):
    """`required_ports` are the two operands and then the result."""

    _direction: ClassVar[Direction]
    _roles: ClassVar[tuple[str, str, str]]  # The ports of the image, the filters and the output.

    @classmethod
    def fill_defaults(cls, attributes: A, settings: GraphAttributes) -> None:
        for option, default in LEAST.items():
            if is_unset(getattr(attributes, option)) and not settings.strict_hipdnn:
                setattr(attributes, option, default)

    def _check_rules(self) -> None:
        for option in LEAST:
            is_set = not is_unset(getattr(self.attributes, option))
            require(is_set, f"{option} is not set", ErrorCode.ATTRIBUTE_NOT_SET)
        has_mode = self.attributes.convolution_mode is not ConvolutionMode.NOT_SET
        require(has_mode, "convolution_mode is not set", ErrorCode.ATTRIBUTE_NOT_SET)
        *operands, result = self.required_ports
        known = [*operands, result] if self._dims(result) else operands
        ranks = {len(self._dims(port)) for port in known}
        require(min(ranks) >= 3, f"{self._found(*known)}; each needs a rank of at least 3")
        require(len(ranks) == 1, f"{self._found(*known)}; they need the same rank")
        require(all(map(self._has_sizes, known)), f"{self._found(*known)}; {_ONLY_EMPTY_BATCH}")
        self._check_channels(known)
        self._per_axis()
        if result in known:
            self._check_sizes()

    def _check_channels(self, known: Sequence[str]) -> None:
        image, filters, output = self._roles
        x, w, y = (self._dims(port) if port in known else None for port in self._roles)
        if x and y:
            require(x[0] == y[0], f"{self._found(image, output)}; their batch sizes must be equal")
        if w and y:
            require(w[0] == y[1], f"{self._found(filters, output)}; each filter makes one channel")
        if x and w:
            found = self._found(image, filters)
            require(x[1] % w[1] == 0, f"{found}; a filter's channels must divide the image's")
            groups = x[1] // w[1]
            require(w[0] % groups == 0, f"{found}; the {groups} groups must divide the filters")

    def _check_sizes(self) -> None:
        found, expected = self._dims(self._roles[2])[2:], self._output_sizes()
        require(
            found == expected,
            f"{self._found(*self._roles)}; with these options, the first two give {expected} "
            "on the spatial axes",
        )

    def _output_sizes(self) -> list[int]:
        image, filters, _ = self._roles
        sizes = []
        axes = zip(self._dims(image)[2:], self._dims(filters)[2:], self._per_axis(), strict=True)
        for axis, (size, taps, (pre, post, stride, dilation)) in enumerate(axes):
            padded, reach = size + pre + post, dilation * (taps - 1) + 1
            require(
                reach <= padded,
                f"{self._found(image, filters)}; on spatial axis {axis} the filter spans {reach}, "
                f"and the padded image only {padded}",
            )
            sizes.append((padded - reach) // stride + 1)
        return sizes

    def _per_axis(self) -> list[tuple[int, ...]]:
        """For each spatial axis, the options in the order of `LEAST`."""
        rank, columns = len(self._dims(self.required_ports[0])) - 2, []
        for option, least in LEAST.items():
            given = getattr(self.attributes, option)
            values = list(given) if isinstance(given, Sequence) else [given] * rank
            require(
                len(values) == rank
                and all(
                    isinstance(value, numbers.Integral) and int(value) >= least for value in values
                ),
                f"{option} is {given!r}; it needs a whole number of at least {least} for each of "
                f"the {rank} spatial axes",
            )
            columns.append(list(map(int, values)))
        return list(zip(*columns, strict=True))

    def _dims(self, port: str) -> list[int]:
        return self.ports()[port].dim

    def _has_sizes(self, port: str) -> bool:
        may_be_empty = port != self._roles[1] and not self.graph_attributes.strict_hipdnn
        first, *others = self._dims(port)
        return all(size > 0 for size in others) and (first >= 0 if may_be_empty else first > 0)

    def _implied_dims(self) -> list[int]:
        """A gradient's are implied only at stride 1, and are those of one group."""
        (image, _, output), result = self._roles, self.required_ports[2]
        x, w, y = map(self._dims, self._roles)
        if result == output:
            return [x[0], w[0], *self._output_sizes()]
        options = self._per_axis()
        require(
            all(stride == 1 for _, _, stride, _ in options),
            f"set the dims of {result}: at a stride above 1, several sizes give the same {output}",
            ErrorCode.ATTRIBUTE_NOT_SET,
        )
        dims = [y[0], w[1]] if result == image else [y[1], x[1]]
        for axis, (pre, post, _, dilation) in enumerate(options, 2):
            if result == image:
                dims.append(y[axis] + dilation * (w[axis] - 1) - pre - post)
            else:
                dims.append((x[axis] + pre + post - y[axis]) // dilation + 1)
        require(
            min(dims[1:]) > 0, f"{self._found(*self.required_ports[:2])}; no {result} fits them"
        )
        return dims

    def _infer(self) -> None:
        ports = self.ports()
        result, like = ports[self.required_ports[2]], ports["x" if "x" in ports else "dy"]
        result.set_dim(result.dim or self._implied_dims()).infer_strides(like.stride)

    def _check_completeness(self) -> None:
        self._check_rules()

    def _window(self) -> Window:
        x, w, y = map(self._dims, self._roles)
        axes = zip(x[2:], w[2:], y[2:], self._per_axis(), strict=True)
        return Window(
            self._direction,
            batch=x[0],
            groups=x[1] // w[1],
            channels=w[1],
            filters=w[0] * w[1] // x[1],
            axes=tuple(
                SpatialAxis(image, taps, output, padding, stride, dilation)
                for image, taps, output, (padding, _, stride, dilation) in axes
            ),
            is_flipped=self.attributes.convolution_mode is ConvolutionMode.CONVOLUTION,
        )

    def terms(self) -> int:
        """How many products each sum has."""
        return self._window().terms

    def lower(self, builder: Builder) -> None:
        specs = self._specs()
        a, b, result = (specs[port] for port in self.required_ports)
        if not self.terms():  # The filters' gradient over an empty batch.
            builder.add(copy(constant(0), result))
            return
        lower_product(
            builder,
            [a, b],
            result,
            terms=self.terms(),
            compute_type=self.attributes.compute_data_type,
            allow_tf32=self.attributes.allow_tf32,
            window=self._window(),
        )


class ConvolutionFpropNode(ConvolutionNode[ConvFpropAttributes]):
    """Convolves a batch of images, of one or more spatial axes, with filters."""

    node_type = NodeType.CONVOLUTION_FPROP
    method = "conv_fprop"
    _direction = Direction.FPROP
    required_ports = _roles = ("x", "w", "y")


class ConvolutionDgradNode(ConvolutionNode[ConvDgradAttributes]):
    """Returns the gradient of a convolution's image. With strides or groups, set its dims."""

    node_type = NodeType.CONVOLUTION_DGRAD
    method = "conv_dgrad"
    _direction = Direction.DGRAD
    required_ports = ("dy", "w", "dx")
    _roles = ("dx", "w", "dy")


class ConvolutionWgradNode(ConvolutionNode[ConvWgradAttributes]):
    """Returns the gradient of a convolution's filters. With strides or groups, set its dims."""

    node_type = NodeType.CONVOLUTION_WGRAD
    method = "conv_wgrad"
    arguments = ("dy", "x")
    _direction = Direction.WGRAD
    required_ports = ("x", "dy", "dw")
    _roles = ("x", "dw", "dy")

    def _check_hipdnn_accepts(self) -> None:
        dw = self.attributes.dw
        is_stated = dw is None or dw.dim
        require(is_stated, "hipDNN needs the dims of dw to be set", ErrorCode.ATTRIBUTE_NOT_SET)
