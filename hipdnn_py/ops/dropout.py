"""Dropout."""

import math

import attrs

from hipdnn_py.dtypes import DataType
from hipdnn_py.errors import ErrorCode, require
from hipdnn_py.ir.attention import dropout_threshold
from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.primitives import constant
from hipdnn_py.ir.scalar.modes import PointwiseMode
from hipdnn_py.ir.sizes import Dims
from hipdnn_py.ir.tracing import Traced, Tracer
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.ops.attributes import Input, OpAttributes, Output, as_constant
from hipdnn_py.ops.base import Node, check_index_type, found_dims

_MOST_ROWS = 2**32  # The generator takes a row's and a column's index as one word each.


@attrs.define(kw_only=True)
class DropoutAttributes(OpAttributes):
    """The ports and options of `Graph.dropout`.

    Attributes:
        x: The values to drop from.
        seed: An integer, or a tensor of one. The mask follows from it, the offset and the dims.
        offset: The same. It is 0 unless set. Give each node and each step its own.
        y: The result.
        probability: The chance that an element is dropped.
    """

    x: Input = None
    seed: Input = attrs.field(default=None, converter=as_constant)
    offset: Input = attrs.field(default=None, converter=as_constant)
    y: Output = None

    probability: float = 0.5


class DropoutNode(Node[DropoutAttributes]):
    """Sets elements to 0 at random, and scales the others up so that the mean stays.

    No mask is stored, since the gradient draws the same one again.
    """

    op = "DROPOUT"
    method = "dropout"
    required_ports = ("x", "y")
    optional_arguments = ("probability",)

    def _check_rules(self) -> None:
        (x, y), probability = self._required, self.attributes.probability
        require(0 <= probability <= 1, f"probability is {probability}; it must be from 0 to 1")
        require(self.attributes.seed is not None, "seed is not set", ErrorCode.ATTRIBUTE_NOT_SET)
        require(y.dim in ([], x.dim), f"{found_dims('y', y)}; x has {x.dim}")
        fits = max(math.prod(x.dim[:-1]), x.dim[-1]) <= _MOST_ROWS
        require(fits, f"{found_dims('x', x)}; the limit is 2^32 rows, of 2^32 elements")

    def _infer(self) -> None:
        x, y = self._required
        y.set_dim(x.dim).infer_strides(x.stride)

    def _check_completeness(self) -> None:
        for port, scalar in self.inputs().items():
            if port != "x":
                require(
                    scalar.get_volume() == 1, f"{found_dims(port, scalar)}; it needs one element"
                )
                check_index_type(port, scalar)

    def lower(self, builder: Builder) -> None:
        m, specs, probability = Tracer(builder), self._specs(), float(self.attributes.probability)
        x, offset = specs["x"], specs.get("offset", constant(0))
        factor = 1 / (1 - probability) if probability < 1 else 0.0
        mask = is_kept(m, x.dims, specs["seed"], offset, probability)
        m.write(m.where(mask, m.of(x) * factor, 0.0), specs["y"])


def is_kept(
    m: Tracer, dims: Dims, seed: TensorSpec, offset: TensorSpec, probability: float
) -> Traced:
    """The mask goes by the indices, so it is the same in every layout."""
    builder = m.builder

    def whole(mode: PointwiseMode, *operands: TensorSpec | int) -> TensorSpec:
        return builder.map(mode, *operands, data_type=DataType.INT64)

    *outer, column = (builder.index_along(axis, dims) for axis in range(len(dims)))
    row = constant(0)
    for index, size in zip(outer, dims, strict=False):
        row = whole(PointwiseMode.ADD, whole(PointwiseMode.MUL, row, size), index)
    key = (builder.scalar(part, len(dims)) for part in (seed, offset))
    bits = m.of(whole(PointwiseMode.RANDOM_BITS, *key, row, column))
    return bits >= (dropout_threshold(probability) if probability < 1 else 2**16)
