"""Padding with a constant."""

import numbers
from collections.abc import Sequence

import attrs
import torch

from hipdnn_py.dtypes import TORCH_TYPES, WHOLE_NUMBER_TYPES
from hipdnn_py.errors import require
from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.index_maps import Sampling
from hipdnn_py.ir.primitives import copy
from hipdnn_py.ops.attributes import Input, OpAttributes, Output
from hipdnn_py.ops.base import Node, found_dims, keep_type


@attrs.define(kw_only=True)
class PadAttributes(OpAttributes):
    """The ports and options of `Graph.pad`.

    Attributes:
        x: The tensor to pad.
        y: The result.
        pre_padding: For each of the last axes, how many elements come before those of `x`. A
            negative number cuts so many off.
        post_padding: The same after them.
        value: The value of the new elements, which is rounded to the type of `x`.
    """

    x: Input = None
    y: Output = None

    pre_padding: Sequence[int] = ()
    post_padding: Sequence[int] = ()
    value: float = 0


class PadNode(Node[PadAttributes]):
    """Adds elements of one value at the ends of some axes."""

    op = "PAD"
    method = "pad"
    required_ports = ("x", "y")
    optional_arguments = ("pre_padding", "post_padding")

    def _on_every_axis(self, padding: Sequence[int]) -> list[int]:
        return [0] * (len(self._required[0].dim) - len(padding)) + [*map(int, padding)]

    def _dims(self) -> list[int]:
        ends = map(self._on_every_axis, (self.attributes.pre_padding, self.attributes.post_padding))
        return [sum(sizes) for sizes in zip(self._required[0].dim, *ends, strict=True)]

    def _check_rules(self) -> None:
        (x, y), value = self._required, self.attributes.value
        for name in ("pre_padding", "post_padding"):
            padding = getattr(self.attributes, name)
            require(
                len(padding) <= len(x.dim)
                and all(isinstance(n, numbers.Integral) for n in padding),
                f"{name} is {list(padding)}; it needs integers, for up to {len(x.dim)} axes",
            )
        dims = self._dims()
        require(min(dims) >= 0, f"{found_dims('x', x)}; the padding cuts off more than it has")
        require(y.dim in ([], dims), f"{found_dims('y', y)}; x and the padding give {dims}")
        if x.data_type in WHOLE_NUMBER_TYPES and x.data_type in TORCH_TYPES:
            dtype = TORCH_TYPES[x.data_type]
            low, high = (
                (0, 1) if dtype is torch.bool else (torch.iinfo(dtype).min, torch.iinfo(dtype).max)
            )
            fits = low <= value <= high and value % 1 == 0
            require(fits, f"value is {value}, which x's type {x.data_type.name} cannot hold")

    def _infer(self) -> None:
        x, y = self._required
        y.set_dim(self._dims()).infer_strides(x.stride)
        keep_type([x], y)

    def lower(self, builder: Builder) -> None:
        x, y = self._specs().values()
        before = self._on_every_axis(self.attributes.pre_padding)
        samplings = {axis: Sampling(offset=-size) for axis, size in enumerate(before)}
        builder.add(copy(builder.sample(x, samplings, y.dims, self.attributes.value), y))
