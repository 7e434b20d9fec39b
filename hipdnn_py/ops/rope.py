"""Rotary position embedding (RoPE)."""

from collections.abc import Sequence
from typing import ClassVar

import attrs

from hipdnn_py.errors import ErrorCode, require
from hipdnn_py.ir import layout
from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.index_maps import Sampling, Slice, Span
from hipdnn_py.ir.scalar.modes import PointwiseMode
from hipdnn_py.ir.tracing import Traced, Tracer
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.ops.attributes import Input, OpAttributes, Output
from hipdnn_py.ops.base import Node, found_dims


@attrs.define(kw_only=True)
class RopeAttributes(OpAttributes):
    """The ports and options of `Graph.rope` and `Graph.rope_backward`.

    Attributes:
        x: The queries or the keys, with the head dim last. For the backward node, their gradient.
        freqs: The angle of each pair, in radians. Its other axes broadcast to those of `x`. On its
            last axis, only the first `rope_dim / 2` entries are read.
        cos: The cosines of those angles, in place of `freqs`. That saves a small launch.
        sin: Their sines.
        y: The result.
        rope_dim: How many elements of a head turn. Left at 0, all from `rope_offset` on do.
        rope_offset: The first element that turns.
        interleaved: Whether neighbours make a pair. Otherwise the two halves do, as in Llama.
        output_scale: A factor of the whole result, the elements that do not turn included.
    """

    x: Input = None
    freqs: Input = None
    cos: Input = None
    sin: Input = None
    y: Output = None

    rope_dim: int = 0
    rope_offset: int = 0
    interleaved: bool = False
    output_scale: float = 1.0


@attrs.frozen
class Rotation:
    """Each pair has a *first* and a *second* element, and one entry in the tables."""

    offset: int
    pairs: int
    is_interleaved: bool
    is_backward: bool = False

    @property
    def _step(self) -> int:
        """From one pair to the next."""
        return 2 if self.is_interleaved else 1

    @property
    def gap(self) -> int:
        """From a pair's first element to its second."""
        return 1 if self.is_interleaved else self.pairs

    def turned(self, m: Tracer, x: TensorSpec, cos: TensorSpec, sin: TensorSpec) -> Traced:
        """Each element is computed in its own place, so this fuses like any pointwise op."""
        builder, last = m.builder, len(x.dims) - 1

        def entries(table: TensorSpec, start: int) -> Traced:
            sampling = {last: Sampling(offset=-start, spacing=self._step)}
            return m.of(builder.sample(table, sampling, (*table.dims[:-1], x.dims[-1])))

        def shifted(offset: int) -> Traced:
            return m.of(builder.sample(x, {last: Sampling(offset)}, x.dims))

        index = m.of(builder.index_along(last, x.dims))
        is_first = index < self.offset + self.pairs
        if self.is_interleaved:
            parity = builder.map(PointwiseMode.MOD, index.value, 2, data_type=index.value.data_type)
            is_first = m.of(parity) == self.offset % 2
        # The choices are made in the tables, which many rows share.
        first, second = self.offset, self.offset + self.gap
        own_cos = m.where(is_first, entries(cos, first), entries(cos, second))
        own_sin = m.where(is_first, -entries(sin, first), entries(sin, second))
        own = m.of(x) * own_cos
        across = m.where(is_first, shifted(self.gap), shifted(-self.gap)) * own_sin
        y = own - across if self.is_backward else own + across
        if 2 * self.pairs == x.dims[-1]:
            return y
        return m.where((index < self.offset) | (index >= self.offset + 2 * self.pairs), m.of(x), y)

    def __call__(
        self, builder: Builder, operands: Sequence[TensorSpec], gradient: TensorSpec
    ) -> list[TensorSpec]:
        """The gradient of x is the gradient turned back. A derived one takes more launches."""
        m, (x, cos, sin) = Tracer(builder), operands
        back = attrs.evolve(self, is_backward=not self.is_backward)
        (x_first, x_second), (first, second) = self._members(m, x), self._members(m, gradient)
        dsin = second * x_first - first * x_second
        return [
            back.turned(m, gradient, cos, sin).value,
            m.sum_to(first * x_first + second * x_second, cos.dims).value,
            m.sum_to(-dsin if self.is_backward else dsin, sin.dims).value,
        ]

    def _members(self, m: Tracer, x: TensorSpec) -> list[Traced]:
        others = [Span(size) for size in x.dims[:-1]]
        spans = (Span(self.pairs, self.offset + gap, self._step) for gap in (0, self.gap))
        return [m.of(m.builder.view(x, Slice((*others, span)))) for span in spans]


class RopeNode(Node[RopeAttributes]):
    """Turns pairs of elements of each head by angles that depend on the token's position."""

    op = "ROPE"
    method = "rope"
    required_ports = ("x", "y")
    optional_arguments = ("freqs",)
    _is_backward: ClassVar[bool] = False

    @property
    def _turning(self) -> int:
        return self.attributes.rope_dim or self._required[0].dim[-1] - self.attributes.rope_offset

    def _check_rules(self) -> None:
        (x, y), offset = self._required, self.attributes.rope_offset
        tables = {port: tensor for port, tensor in self.inputs().items() if port != "x"}
        message = "give either freqs, or both cos and sin"
        require(list(tables) in (["freqs"], ["cos", "sin"]), message, ErrorCode.ATTRIBUTE_NOT_SET)
        require(
            self._turning > 0
            and self._turning % 2 == 0
            and 0 <= offset <= x.dim[-1] - self._turning,
            f"{self._turning} elements from {offset} on would turn; that must be an even number "
            f"of the {x.dim[-1]} in a head of x ({x.label})",
        )
        for port, table in tables.items():
            require(
                layout.broadcasts_to(table.dim[:-1], x.dim[:-1])
                and 2 * table.dim[-1] >= self._turning,
                f"{found_dims(port, table)}; it must broadcast to x's {x.dim[:-1]}, and then have "
                f"at least {self._turning // 2} entries",
            )
        require(y.dim in ([], x.dim), f"{found_dims('y', y)}; x has {x.dim}")

    def _infer(self) -> None:
        x, y = self._required
        y.set_dim(x.dim).infer_strides(x.stride)

    def lower(self, builder: Builder) -> None:
        m, (x, *given, y), options = Tracer(builder), self._specs().values(), self.attributes
        pairs = self._turning // 2

        def used_part(table: TensorSpec) -> TensorSpec:
            table = builder.reshape(table, table.with_rank(len(x.dims)).dims)
            if table.dims[-1] == pairs:
                return table
            return builder.view(table, Slice((*map(Span, table.dims[:-1]), Span(pairs))))

        tables = [used_part(table) for table in given]
        if options.freqs is not None:
            tables = [
                builder.map(mode, tables[0]) for mode in (PointwiseMode.COS, PointwiseMode.SIN)
            ]
        rotation = Rotation(options.rope_offset, pairs, options.interleaved, self._is_backward)
        turned = rotation.turned(m, x, *tables).value
        result = m.of(builder.with_own_gradient(turned, [x, *tables], rotation))
        m.write(result * float(options.output_scale), y)


class RopeBackwardNode(RopeNode):
    """Turns them back, which gives the gradient of the input of `rope` from that of its result."""

    op = "ROPE_BACKWARD"
    method = "rope_backward"
    _is_backward = True
