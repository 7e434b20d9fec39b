"""A tensor as a script states it."""

import json
import operator
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import attrs
import torch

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
    """Its getters also give what validation inferred. Setters chain."""

    name: str = ""
    data_type: enums.data_type = attrs.field(default=enums.data_type.NOT_SET, converter=as_type)
    dim: list[int] = attrs.field(factory=list, converter=_integers)
    stride: list[int] = attrs.field(factory=list, converter=_integers)
    uid: int | None = None
    is_virtual: bool = False
    is_pass_by_value: bool = False
    alignment: int = 16
    ragged_offset: "tensor | None" = None
    reordering_type: tensor_reordering = attrs.field(
        default=tensor_reordering.NONE,
        validator=lambda _, __, value: member(tensor_reordering, value),
    )
    vector_count: int = 1
    vector_dimension: int = -1
    _value: float | None = None
    _is_compile_time_constant: bool = False
    # Kept apart from what is stated, so that other shapes can be inferred again.
    _inferred: Layout = attrs.Factory(Layout)
    _inferred_type: enums.data_type = enums.data_type.NOT_SET

    def get_dim(self) -> list[int]:
        return [*(self.dim or self._inferred.dim)]

    def get_stride(self) -> list[int]:
        return [*(self.stride or self._inferred.stride)]

    def get_data_type(self) -> enums.data_type:
        return self._inferred_type if self.data_type is enums.data_type.NOT_SET else self.data_type

    def set_data_type(
        self, data_type: enums.data_type | torch.dtype = enums.data_type.NOT_SET
    ) -> "tensor":
        self.data_type = as_type(data_type)
        return self

    def get_uid(self) -> int:
        return self.uid or 0

    def get_has_compile_time_constant(self) -> bool:
        return self._is_compile_time_constant

    def set_output(self, is_output: bool) -> "tensor":
        self.is_virtual = not is_output
        return self

    def set_vector_count_and_dimension(self, count: int, dimension: int) -> "tensor":
        self.vector_count, self.vector_dimension = count, dimension
        return self

    def __repr__(self) -> str:
        names = ("name", "dim", "stride", "uid", "is_virtual", "is_pass_by_value")
        fields: dict[str, Any] = {name: getattr(self, f"get_{name}")() for name in names}
        return json.dumps(fields | {"data_type": self.get_data_type().name})
