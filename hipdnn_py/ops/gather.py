"""Gather, embedding and scatter-add: ops whose addresses depend on the values of a tensor."""

import abc
import math
from typing import ClassVar, TypeVar

import attrs

from hipdnn_py.dtypes import WHOLE_NUMBER_TYPES
from hipdnn_py.errors import require
from hipdnn_py.ir import indexing, layout
from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.primitives import copy
from hipdnn_py.ir.promotion import compute_type
from hipdnn_py.ir.tracing import Tracer
from hipdnn_py.ops.attributes import Input, OpAttributes, Output
from hipdnn_py.ops.base import Node, check_index_type, dims_reduced, found_dims, keep_type


@attrs.define(kw_only=True)
class EmbeddingAttributes(OpAttributes):
    """The ports of `Graph.embedding`.

    Attributes:
        x: The tensor that the indices point into.
        indices: INT32 or INT64. One that is negative or too large makes what depends on it NaN.
        y: The result.
    """

    x: Input = None
    indices: Input = None
    y: Output = None


@attrs.define(kw_only=True)
class GatherAttributes(EmbeddingAttributes):
    """The ports and options of `Graph.gather`.

    Attributes:
        axis: The axis of `x` that the indices count along.
    """

    axis: int = 0


@attrs.define(kw_only=True)
class ScatterAddAttributes(GatherAttributes):
    """The ports and options of `Graph.scatter_add`.

    Attributes:
        updates: What to add. It has the dims of `x`, except on the axis. The indices must
            broadcast to it.
        is_deterministic: Whether to add in a fixed order, which is slower.
    """

    updates: Input = None

    is_deterministic: bool = False


E = TypeVar("E", bound=EmbeddingAttributes)


class _IndexingNode(Node[E]):
    required_ports: ClassVar[tuple[str, ...]] = ("x", "indices", "y")

    @abc.abstractmethod
    def _dims(self) -> list[int]:
        """Those of the result. Raises if the inputs do not fit each other."""

    def _check_rules(self) -> None:
        y, dims = self.ports()["y"], self._dims()
        require(y.dim in ([], dims), f"{found_dims('y', y)}; it needs {dims}")

    def _infer(self) -> None:
        x, y = self.ports()["x"], self.ports()["y"]
        y.set_dim(self._dims()).infer_strides(x.stride if len(x.dim) == len(y.dim) else ())
        if x.data_type not in WHOLE_NUMBER_TYPES:
            keep_type([x], y)

    def _check_completeness(self) -> None:
        y = self.ports()["y"]
        check_index_type("indices", self.ports()["indices"])
        require(
            y.data_type not in WHOLE_NUMBER_TYPES,
            f"y ({y.label}) has type {y.data_type.name}; only a float can show a bad index as NaN",
        )


class GatherNode(_IndexingNode[GatherAttributes]):
    """Takes the elements of `x` at the `indices` along an axis, as `torch.take_along_dim` does.

    The two have one rank, and broadcast on the other axes. So `[1, K, 1]` indices select K slices.
    """

    op = "GATHER"
    method = "gather"
    optional_arguments = ("axis",)

    def _dims(self) -> list[int]:
        (x, indices, _), axis = self._required, self.attributes.axis
        found = self._found("x", "indices")
        require(len(x.dim) == len(indices.dim), f"{found}; they need the same rank")
        pairs = list(zip(dims_reduced(x, axis), indices.dim, strict=True))
        fit = all(size == other or 1 in (size, other) for size, other in pairs)
        require(fit, f"{found}; they must broadcast, except on axis {axis}")
        return [other if size == 1 else size for size, other in pairs]

    def lower(self, builder: Builder) -> None:
        x, indices, y = self._specs().values()
        axis = self.attributes.axis % len(x.dims)
        indices = indexing.checked(builder, indices, x.dims[axis], indices.dims)
        builder.add(copy(indexing.gather(builder, x, indices, axis), y))


class EmbeddingNode(_IndexingNode[EmbeddingAttributes]):
    """Looks up a row of the table `x`, which is `[entries, width]`, for each index."""

    op = "EMBEDDING"
    method = "embedding"

    def _dims(self) -> list[int]:
        x, indices, _ = self._required
        require(len(x.dim) == 2, f"{found_dims('x', x)}; a table has two axes")
        return [*([] if indices.has_rank_0 else indices.dim), x.dim[1]]

    def lower(self, builder: Builder) -> None:
        x, indices, y = self._specs().values()
        column = indexing.checked(builder, indices, x.dims[0], (math.prod(indices.dims), 1))
        builder.add(copy(builder.reshape(indexing.gather(builder, x, column, 0), y.dims), y))


class ScatterAddNode(_IndexingNode[ScatterAddAttributes]):
    """Returns `x` with each of the `updates` added at its index along an axis."""

    op = "SCATTER_ADD"
    method = "scatter_add"
    required_ports = ("x", "indices", "updates", "y")
    optional_arguments = ("axis",)

    def _dims(self) -> list[int]:
        (x, indices, updates, _), axis = self._required, self.attributes.axis
        require(
            len(updates.dim) == len(x.dim) and dims_reduced(updates, axis) == dims_reduced(x, axis),
            f"{self._found('x', 'updates')}; they may differ only on axis {axis}",
        )
        require(
            len(indices.dim) == len(x.dim) and layout.broadcasts_to(indices.dim, updates.dim),
            f"{self._found('indices', 'updates')}; the first must broadcast to the second",
        )
        return x.dim

    def lower(self, builder: Builder) -> None:
        m, specs = Tracer(builder), self._specs()
        x, indices, updates, y = (specs[port] for port in self.required_ports)
        if updates.is_empty:
            builder.add(copy(x, y))
            return
        axis, is_deterministic = (
            self.attributes.axis % len(x.dims),
            self.attributes.is_deterministic,
        )
        indices = indexing.checked(builder, indices, x.dims[axis], indices.dims)
        stated = self.attributes.compute_data_type
        terms = builder.cast(
            updates, compute_type([x, updates], stated, y.data_type, is_exact=False)
        )
        sums = indexing.scatter_add(builder, terms, indices, axis, x.dims[axis], is_deterministic)
        m.write(m.of(x) + m.of(sums), y)
