"""The three convolution nodes. Each has an image, filters and an output, and computes one."""

import enum
import numbers
from collections.abc import Sequence
from typing import ClassVar, TypeVar

import attrs

from hipdnn_py.errors import ErrorCode, require
from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.window import Direction, SpatialAxis, Window
from hipdnn_py.ops.attributes import Input, OpAttributes, Output, apply_keywords
from hipdnn_py.ops.base import Node, NodeType
from hipdnn_py.ops.products import lower_product
from hipdnn_py.ops.registry import TakesNodes, graph_method
from hipdnn_py.tensor import TensorAttributes

PerAxis = Sequence[int] | int  # One number serves every spatial axis.

# Each option's least value, which is also its default in the methods of `Graph`.
LEAST = {"pre_padding": 0, "post_padding": 0, "stride": 1, "dilation": 1}


class ConvolutionMode(enum.Enum):
    """Whether the taps run forwards through the filter, as in PyTorch, or backwards."""

    NOT_SET = 0
    CROSS_CORRELATION = 1
    CONVOLUTION = 2


@attrs.define(kw_only=True)
class ConvAttributes(OpAttributes):
    _aliases: ClassVar = {"padding": "pre_padding"}

    pre_padding: PerAxis = ()
    post_padding: PerAxis = ()
    stride: PerAxis = ()
    dilation: PerAxis = ()
    convolution_mode: ConvolutionMode = ConvolutionMode.CROSS_CORRELATION
    allow_tf32: bool = False

    def set_padding(self: "A", padding: PerAxis) -> "A":
        self.pre_padding = self.post_padding = padding
        return self

    padding = property(lambda self: self.pre_padding, set_padding)


@attrs.define(kw_only=True)
class ConvFpropAttributes(ConvAttributes):
    """The ports and options of `Graph.conv_fprop`."""

    x: Input = None
    w: Input = None
    y: Output = None


@attrs.define(kw_only=True)
class ConvDgradAttributes(ConvAttributes):
    """The ports and options of `Graph.conv_dgrad`."""

    dy: Input = None
    w: Input = None
    dx: Output = None


@attrs.define(kw_only=True)
class ConvWgradAttributes(ConvAttributes):
    """The ports and options of `Graph.conv_wgrad`."""

    x: Input = None
    dy: Input = None
    dw: Output = None


A = TypeVar("A", bound=ConvAttributes)


def is_unset(value: object) -> bool:
    return isinstance(value, Sequence) and not value


class ConvolutionNode(Node[A]):
    """`_required_ports` are the two operands and then the result."""

    _direction: ClassVar[Direction]
    _roles: ClassVar[tuple[str, str, str]]  # The ports of the image, the filters and the output.

    def _check_rules(self) -> None:
        for option in LEAST:
            is_set = not is_unset(getattr(self.attributes, option))
            require(is_set, f"{option} is not set", ErrorCode.ATTRIBUTE_NOT_SET)
        has_mode = self.attributes.convolution_mode is not ConvolutionMode.NOT_SET
        require(has_mode, "convolution_mode is not set", ErrorCode.ATTRIBUTE_NOT_SET)
        *operands, result = self._required_ports
        known = [*operands, result] if self._dims(result) else operands
        ranks = {len(self._dims(port)) for port in known}
        require(min(ranks) >= 3, f"{self._found(*known)}; each needs a rank of at least 3")
        require(len(ranks) == 1, f"{self._found(*known)}; they need the same rank")
        require(
            all(min(self._dims(port)) > 0 for port in known),
            f"{self._found(*known)}; every size must be positive",
        )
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
        rank, columns = len(self._dims(self._required_ports[0])) - 2, []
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

    def _found(self, *names: str) -> str:
        ports = self.ports()
        return " and ".join(f"{n} ({ports[n].label}) has dims {ports[n].dim}" for n in names)

    def _implied_dims(self) -> list[int]:
        """A gradient's are implied only at stride 1, and are those of one group."""
        (image, _, output), result = self._roles, self._required_ports[2]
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
        require(min(dims) > 0, f"{self._found(*self._required_ports[:2])}; no {result} fits them")
        return dims

    def _infer(self) -> None:
        ports = self.ports()
        result, like = ports[self._required_ports[2]], ports.get("x") or ports["dy"]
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
        a, b, result = (specs[port] for port in self._required_ports)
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
    """The node that `Graph.conv_fprop` adds."""

    node_type = NodeType.CONVOLUTION_FPROP
    name_prefix = "ConvolutionFprop"
    _direction = Direction.FPROP
    _required_ports = _roles = ("x", "w", "y")


class ConvolutionDgradNode(ConvolutionNode[ConvDgradAttributes]):
    """The node that `Graph.conv_dgrad` adds."""

    node_type = NodeType.CONVOLUTION_DGRAD
    name_prefix = "ConvolutionDgrad"
    _direction = Direction.DGRAD
    _required_ports = ("dy", "w", "dx")
    _roles = ("dx", "w", "dy")


class ConvolutionWgradNode(ConvolutionNode[ConvWgradAttributes]):
    """The node that `Graph.conv_wgrad` adds."""

    node_type = NodeType.CONVOLUTION_WGRAD
    name_prefix = "ConvolutionWgrad"
    _direction = Direction.WGRAD
    _required_ports = ("x", "dy", "dw")
    _roles = ("x", "dw", "dy")

    def _check_hipdnn_accepts(self) -> None:
        dw = self.attributes.dw
        is_stated = dw is None or dw.dim
        require(is_stated, "hipDNN needs the dims of dw to be set", ErrorCode.ATTRIBUTE_NOT_SET)


@graph_method(ConvFpropAttributes)
def conv_fprop(
    graph: TakesNodes,
    x: TensorAttributes,
    w: TensorAttributes,
    attributes: ConvFpropAttributes | None = None,
    **options: object,
) -> TensorAttributes:
    """Convolves `[N, C, image...]` with `[K, C / groups, taps...]`."""
    chosen = apply_keywords(ConvFpropAttributes, attributes, {"x": x, "w": w, **options})
    return _add(graph, ConvolutionFpropNode, chosen, "y")


@graph_method(ConvDgradAttributes)
def conv_dgrad(
    graph: TakesNodes,
    dy: TensorAttributes,
    w: TensorAttributes,
    attributes: ConvDgradAttributes | None = None,
    **options: object,
) -> TensorAttributes:
    """The image's gradient. Set its dims if there are strides or groups."""
    chosen = apply_keywords(ConvDgradAttributes, attributes, {"dy": dy, "w": w, **options})
    return _add(graph, ConvolutionDgradNode, chosen, "dx")


@graph_method(ConvWgradAttributes)
def conv_wgrad(
    graph: TakesNodes,
    dy: TensorAttributes,
    x: TensorAttributes,
    attributes: ConvWgradAttributes | None = None,
    **options: object,
) -> TensorAttributes:
    """The filters' gradient. Set its dims if there are strides or groups."""
    chosen = apply_keywords(ConvWgradAttributes, attributes, {"dy": dy, "x": x, **options})
    return _add(graph, ConvolutionWgradNode, chosen, "dw")


def _add(
    graph: TakesNodes, node_class: type[Node[A]], attributes: A, port: str
) -> TensorAttributes:
    for option, default in LEAST.items():
        if is_unset(getattr(attributes, option)) and not graph.strict_hipdnn:
            setattr(attributes, option, default)
    return graph._add(node_class, attributes, {port: port.upper()})[0]
