"""A tensor as a script states it."""

import json
import operator
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import attrs
import torch
from typing_extensions import Self

from hipdnn_py.common.fields import Accessors
from hipdnn_py.cudnn import enums
from hipdnn_py.cudnn.enums import as_type, member, tensor_reordering


class Layout(NamedTuple):
    dim: Sequence[int] = ()
    stride: Sequence[int] = ()


def _integers(values: Iterable[int]) -> list[int]:
    return [*map(operator.index, values)]


@attrs.define(eq=False, repr=False, kw_only=True)
class tensor(Accessors):
    """A tensor of a `pygraph`. Its getters also give what validation inferred.

    Attributes:
        name: What messages and the `Graph` wrapper call it.
        data_type: The type of its elements.
        dim: The size of each axis.
        stride: For each axis, the distance in elements from one index to the next.
        uid: A number that can be its key in `execute`.
        is_virtual: Whether it is an intermediate result, which has no buffer.
        is_pass_by_value: Whether it is one number on the host.
        alignment: A promise that its buffer starts on a multiple of so many bytes.
        ragged_offset: For attention, a tensor that says where in the buffer each sequence starts.
        ragged_offset_multiplier: The elements that one step of `ragged_offset` stands for.
        reordering_type: How its buffer is tiled. `F8_128x4` works for block scales.
        vector_count: Only 1 is implemented.
        vector_dimension: The axis of the vectors.
    """

    name: str = ""
    data_type: enums.data_type = attrs.field(default=enums.data_type.NOT_SET, converter=as_type)
    dim: list[int] = attrs.field(factory=list, converter=_integers)
    stride: list[int] = attrs.field(factory=list, converter=_integers)
    uid: int | None = None
    is_virtual: bool = False
    is_pass_by_value: bool = False
    alignment: int = 16
    ragged_offset: "tensor | None" = None
    ragged_offset_multiplier: int = 1
    reordering_type: tensor_reordering = attrs.field(
        default=tensor_reordering.NONE,
        validator=lambda _, __, value: member(tensor_reordering, value),
    )
    vector_count: int = 1
    vector_dimension: int = -1
    # What `tensor_scalar` was given.
    value: float | None = attrs.field(default=None, repr=False)
    scalar_type: enums.scalar_type | None = attrs.field(default=None, repr=False)
    # The buffer that an op was given in its place, which `execute` then needs no more.
    bound_buffer: object = attrs.field(default=None, repr=False)
    # Kept apart from what is stated, so that other shapes can be inferred again.
    inferred_layout: Layout = attrs.field(factory=Layout, repr=False)
    inferred_type: enums.data_type = attrs.field(default=enums.data_type.NOT_SET, repr=False)

    def get_dim(self) -> list[int]:
        """The dims that were set, or else inferred."""
        return [*(self.dim or self.inferred_layout.dim)]

    def get_stride(self) -> list[int]:
        """The strides that were set, or else inferred."""
        return [*(self.stride or self.inferred_layout.stride)]

    def get_data_type(self) -> enums.data_type:
        """The type that was set, or else inferred."""
        return self.inferred_type if self.data_type is enums.data_type.NOT_SET else self.data_type

    def set_data_type(
        self, data_type: enums.data_type | torch.dtype = enums.data_type.NOT_SET
    ) -> Self:
        """Sets `data_type`, and returns self."""
        self.data_type = as_type(data_type)
        return self

    def get_uid(self) -> int:
        """Returns `uid`, or 0 if it has none yet."""
        return self.uid or 0

    def get_has_compile_time_constant(self) -> bool:
        """Whether `tensor_scalar` made it as a `COMPILE_TIME_CONST`."""
        return self.scalar_type is enums.scalar_type.COMPILE_TIME_CONST

    def set_output(self, is_output: bool) -> Self:
        """Gives an op's result a buffer in `execute`, or makes it virtual again."""
        self.is_virtual = not is_output
        return self

    def set_vector_count_and_dimension(self, count: int, dimension: int) -> Self:
        """Sets both fields, and returns self."""
        self.vector_count, self.vector_dimension = count, dimension
        return self

    def __repr__(self) -> str:
        names = ("name", "dim", "stride", "uid", "is_virtual", "is_pass_by_value")
        fields = {name: getattr(self, f"get_{name}")() for name in names}
        return json.dumps(fields | {"data_type": self.get_data_type().name})
