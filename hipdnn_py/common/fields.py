"""The fields of tensors, graphs and attributes: their accessors, and what they accept."""

import operator
import reprlib
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, SupportsIndex

import attrs
import numpy as np

from hipdnn_py.errors import refuse, require

MAX_RANK = 32


class Accessors:
    """Gives each field a getter and a chaining setter, unless the class writes its own."""

    # hipDNN's other names for some fields. Each works as an attribute, getter and setter.
    _aliases: ClassVar[Mapping[str, str]] = {}

    @classmethod
    def __attrs_init_subclass__(cls) -> None:
        for field in attrs.fields(cls):  # type: ignore[arg-type]
            if not field.name.startswith("_"):
                cls._add_accessors(field.name, field.name)
        for alias, field_name in cls._aliases.items():
            cls._add_accessors(alias, field_name)

    @classmethod
    def _add_accessors(cls, name: str, field_name: str) -> None:
        def getter(self: Any) -> Any:
            return getattr(self, field_name)

        def setter(self: Any, value: Any) -> Any:
            setattr(self, field_name, value)
            return self

        members = {f"get_{name}": getter, f"set_{name}": setter, name: property(getter, setter)}
        for member_name, member in members.items():
            if not hasattr(cls, member_name):
                setattr(cls, member_name, member)


def as_name(value: str | None) -> str:
    if not isinstance(value, str | None):
        refuse(f"name is of type {type(value).__name__}; it must be str")
    return value or ""


def as_axes(values: Iterable[int]) -> list[int]:
    """One integer for each axis: dims or strides."""
    try:
        axes = [operator.index(value) for value in values]
    except TypeError:
        refuse(f"dims and strides must be sequences of integers, got {reprlib.repr(values)}")
    require(len(axes) <= MAX_RANK, f"a tensor has {len(axes):,} axes; the limit is {MAX_RANK}")
    return axes


def flag_field() -> bool:
    """A field that is False unless set."""
    return attrs.field(default=False, converter=attrs.Converter(_as_flag, takes_field=True))


def integer_field(default: int) -> int:
    return attrs.field(default=default, converter=attrs.Converter(_as_integer, takes_field=True))


def as_uid(value: SupportsIndex | None) -> int | None:
    return None if value is None else _index(value, "uid")


def _as_flag(value: object, field: "attrs.Attribute[bool]") -> bool:
    if not isinstance(value, int | np.bool_):
        refuse(f"{field.name} is of type {type(value).__name__}; it must be bool")
    return bool(value)


def _as_integer(value: SupportsIndex, field: "attrs.Attribute[int]") -> int:
    return _index(value, field.name)


def _index(value: SupportsIndex, name: str) -> int:
    try:
        return operator.index(value)
    except TypeError:
        refuse(f"{name} is of type {type(value).__name__}; it must be int")
