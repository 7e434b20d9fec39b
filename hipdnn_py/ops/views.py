"""Reshape, transpose and slice: nodes that move no data unless their result must be a copy."""

import abc
import itertools
import math
import numbers
from collections.abc import Sequence
from typing import TypeVar

import attrs

from hipdnn_py.common.fields import MAX_RANK, as_axes
from hipdnn_py.dtypes import PACKED_TYPES, DataType
from hipdnn_py.errors import ErrorCode, require
from hipdnn_py.ir import layout
from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.index_maps import IndexMap, Layout, Permute, Reshape, Slice, Span, dims_after
from hipdnn_py.ops.attributes import Input, OpAttributes, Output
from hipdnn_py.ops.base import Node, NodeType
from hipdnn_py.tensor import TensorAttributes


@attrs.define(kw_only=True)
class _ViewAttributes(OpAttributes):
    """What all views have.

    Attributes:
        x: The tensor to view.
        y: The view. It is a copy if it is an output, or if no strides can express it.
    """

    x: Input = None
    y: Output = None


@attrs.define(kw_only=True)
class ReshapeAttributes(_ViewAttributes):
    """The ports and options of `Graph.reshape`.

    Attributes:
        dim: The new dims, of which one may be -1. Left out, they are the ones that you set on `y`.
    """

    dim: Sequence[int] = ()


@attrs.define(kw_only=True)
class TransposeAttributes(_ViewAttributes):
    """The ports and options of `Graph.transpose`.

    Attributes:
        permutation: Axis i of the result is axis `permutation[i]` of `x`.
    """

    permutation: Sequence[int] = ()


@attrs.define(kw_only=True)
class SliceAttributes(_ViewAttributes):
    """The ports and options of `Graph.slice`.

    Attributes:
        slices: A Python slice, with a positive step, for each axis. Later axes are kept whole.
    """

    slices: Sequence[slice] = ()


V = TypeVar("V", bound=_ViewAttributes)


class _ViewNode(Node[V]):
    required_ports = ("x", "y")

    @abc.abstractmethod
    def _index_map(self) -> IndexMap: ...

    def _view(self) -> Layout | None:
        return self._index_map().apply(Layout(tuple(self._x.dim), tuple(self._x.stride)))

    @property
    def _x(self) -> TensorAttributes:
        return self._required[0]

    def _implied_dims(self) -> list[int]:
        return list(dims_after(self._index_map(), tuple(self._x.dim)))

    def _infer(self) -> None:
        x, y = self._required
        y.set_dim(y.dim or self._implied_dims())
        if y.data_type is DataType.NOT_SET:
            y.set_data_type(x.data_type)
        if y.is_virtual and x.stride and not y.stride:
            view = self._view()
            if view is not None and y.data_type is x.data_type:
                y.stride = list(view.strides)
            elif view is not None:  # A copy needs an address for each element.
                y.infer_strides(view.strides)
        y.infer_strides()

    def _check_completeness(self) -> None:
        (x, y), implied = self._required, self._implied_dims()
        require(y.dim == implied, f"y ({y.label}) has dims {y.dim}; x gives {implied}")
        view = self._view() if x.data_type in PACKED_TYPES else None
        require(
            view is None
            or (view.offset % 2 == 0 and layout.keeps_pairs_whole(y.dim, view.strides)),
            f"x ({x.label}) has two elements in each byte; a view must not part them",
        )

    def _writes(self, output: TensorAttributes) -> bool:
        x = self._x
        if x.is_pass_by_value or not output.is_virtual or output.data_type is not x.data_type:
            return True
        view = self._view()
        return view is None or output.stride != list(view.strides)

    def lower(self, builder: Builder) -> None:
        x, y = self._specs().values()
        builder.view(x, self._index_map(), y)


class ReshapeNode(_ViewNode[ReshapeAttributes]):
    """Gives a tensor other dims. Its elements keep their row-major order, whatever its strides."""

    node_type = NodeType.RESHAPE
    method = "reshape"
    optional_arguments = ("dim",)

    @property
    def _dims(self) -> list[int]:
        return list(self.attributes.dim or self._required[1].dim)

    def _check_rules(self) -> None:
        x, dims = self._x, self._dims
        require(dims, "the new dims are not set", ErrorCode.ATTRIBUTE_NOT_SET)
        require(len(dims) <= MAX_RANK, f"y has {len(dims):,} axes; the limit is {MAX_RANK}")
        stated = [size for size in dims if size != -1]
        require(
            all(isinstance(size, numbers.Integral) and size >= 0 for size in stated)
            and len(dims) - len(stated) <= 1,
            f"the new dims are {dims}; they must be integers from 0 on, and one may be -1",
        )
        volume, known = x.get_volume(), math.prod(stated)
        has_free_axis = -1 in dims
        require(
            (known > 0 and volume % known == 0) if has_free_axis else volume == known,
            f"x ({x.label}) has dims {x.dim}, whose {x.get_volume()} elements do not fill {dims}",
        )

    def _index_map(self) -> Reshape:
        free = self._x.get_volume() // -math.prod(self._dims) if -1 in self._dims else 0
        return Reshape(tuple(as_axes(free if size == -1 else size for size in self._dims)))


class TransposeNode(_ViewNode[TransposeAttributes]):
    """Puts the axes of a tensor in another order, as `torch.permute` does."""

    node_type = NodeType.TRANSPOSE
    method = "transpose"
    arguments = ("x", "permutation")

    def _check_rules(self) -> None:
        x, permutation = self._x, list(self.attributes.permutation)
        rank = len(x.dim)
        require(
            all(isinstance(axis, numbers.Integral) and -rank <= axis < rank for axis in permutation)
            and sorted(axis % rank for axis in permutation) == list(range(rank)),
            f"the permutation is {permutation}; it must name each axis of x ({x.label}) once, "
            f"and x has dims {x.dim}",
        )

    def _index_map(self) -> Permute:
        return Permute(tuple(int(axis) % len(self._x.dim) for axis in self.attributes.permutation))


class SliceNode(_ViewNode[SliceAttributes]):
    """Takes a part of a tensor. Indexing, as in `x[:, 1:]`, does the same."""

    node_type = NodeType.SLICE
    method = "slice"
    arguments = ("x", "slices")

    def _check_rules(self) -> None:
        x, slices = self._x, self.attributes.slices
        found = f"x ({x.label}) has dims {x.dim}"
        require(len(slices) <= len(x.dim), f"{found}, but there are {len(slices)} slices")
        for axis, part in enumerate(slices):
            require(
                isinstance(part, slice)
                and all(
                    isinstance(bound, numbers.Integral | None)
                    for bound in (part.start, part.stop, part.step)
                )
                and (part.step is None or part.step > 0),
                f"axis {axis} has {part!r}; it needs a slice of integers with a positive step",
            )

    def _index_map(self) -> Slice:
        parts = itertools.chain(self.attributes.slices, itertools.repeat(slice(None)))
        kept = (Span.of(part, size) for size, part in zip(self._x.dim, parts, strict=False))
        # A step or a start that reaches no element may be of any size, and a stride may not.
        spans = (Span(n, first if n else 0, step if n > 1 else 1) for n, first, step in kept)
        return Slice(tuple(spans))
