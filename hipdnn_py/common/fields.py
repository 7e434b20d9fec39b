"""The fields of tensors, graphs and attributes: their accessors, and what they accept."""

import functools
import inspect
import operator
import re
import reprlib
import typing
from collections.abc import Callable, Iterable, Mapping
from typing import ClassVar, NamedTuple, TypeVar

import attrs
import numpy as np
from typing_extensions import Self

from hipdnn_py.errors import refuse, require
from hipdnn_py.ir.sizes import Size

MAX_RANK = 32
F = TypeVar("F", bound=Callable[..., object])


def cached_by_class(function: F) -> F:
    """As `functools.cache`, whose annotations do not take a class for hashable."""
    return typing.cast(F, functools.cache(function))


class Accessors:
    """Gives an attrs class hipDNN's `get_x` and `set_x`, except those that it writes itself.

    They take their text from the `Attributes:` section of its docstring. A field that is left out
    of the `repr` is internal, and gets neither.
    """

    __slots__ = ()

    # hipDNN's other names for some fields. Each works as an attribute, getter and setter.
    aliases: ClassVar[Mapping[str, str]] = {}

    @classmethod
    def __attrs_init_subclass__(cls) -> None:
        # The constructor's types are those that the converters accept.
        accepted = inspect.get_annotations(cls.__init__)
        for name, (field, doc) in public_fields(cls).items():
            cls._add_accessors(name, field, accepted[field.name], doc)

    @classmethod
    def _add_accessors(
        cls, name: str, field: "attrs.Attribute[object]", accepted: object, doc: str
    ) -> None:
        def getter(self: Accessors) -> object:
            return getattr(self, field.name)

        def setter(self: Accessors, value: object) -> Accessors:
            setattr(self, field.name, value)
            return self

        getter.__name__, getter.__doc__ = f"get_{name}", f"Returns `{name}`. {doc}"
        setter.__name__, setter.__doc__ = f"set_{name}", f"Sets `{name}`, and returns self. {doc}"
        getter.__annotations__ = {"return": _without_metadata(field.type)}
        setter.__annotations__ = {"value": _without_metadata(accepted), "return": Self}
        alias = property(getter, lambda self, value: setattr(self, field.name, value), doc=doc)
        for key, member in {getter.__name__: getter, setter.__name__: setter, name: alias}.items():
            if not hasattr(cls, key):
                setattr(cls, key, member)


class PublicField(NamedTuple):
    field: "attrs.Attribute[object]"
    doc: str


@cached_by_class
def public_fields(kind: type[Accessors]) -> dict[str, PublicField]:
    """By name, and again by each alias."""
    docs: dict[str, str] = {}
    for base in reversed(kind.__mro__):
        docs |= documented_attributes(base)
    listed = attrs.fields(kind)  # type: ignore[arg-type]
    fields = {one.name: PublicField(one, docs.get(one.name, "")) for one in listed if one.repr}
    for alias, name in kind.aliases.items():
        doc = docs.get(alias, f"Another name for `{name}`.")
        fields[alias] = PublicField(fields[name].field, doc)
    return fields


def documented_attributes(kind: type) -> dict[str, str]:
    """The entries in the `Attributes:` section of a class's own docstring."""
    section = inspect.cleandoc(kind.__doc__ or "").partition("Attributes:\n")[2]
    entries = re.findall(r"^ {4}(\w+): (.*(?:\n {8}.*)*)", section, re.MULTILINE)
    return {name: " ".join(text.split()) for name, text in entries}


def _without_metadata(annotation: object) -> object:
    is_annotated = typing.get_origin(annotation) is typing.Annotated
    return typing.get_args(annotation)[0] if is_annotated else annotation


def as_name(value: str | None) -> str:
    if not isinstance(value, str | None):
        refuse(f"name is of type {type(value).__name__}; it must be str")
    return value or ""


def as_axes(values: Iterable[int]) -> list[int]:
    """One integer for each axis: dims or strides."""
    try:
        axes = [value if isinstance(value, Size) else operator.index(value) for value in values]
    except TypeError:
        refuse(f"dims and strides must be sequences of integers, got {reprlib.repr(values)}")
    require(len(axes) <= MAX_RANK, f"a tensor has {len(axes):,} axes; the limit is {MAX_RANK}")
    return axes


def _as_flag(value: bool, field: "attrs.Attribute[bool]") -> bool:
    if not isinstance(value, int | np.bool_):
        refuse(f"{field.name} is of type {type(value).__name__}; it must be bool")
    return bool(value)


def _as_integer(value: int, field: "attrs.Attribute[int]") -> int:
    try:
        return operator.index(value)
    except TypeError:
        refuse(f"{field.name} is of type {type(value).__name__}; it must be int")


def flag_field() -> bool:
    """A field that is False unless set."""
    return attrs.field(default=False, converter=attrs.Converter(_as_flag, takes_field=True))


def integer_field(default: int) -> int:
    return attrs.field(default=default, converter=attrs.Converter(_as_integer, takes_field=True))


def optional_integer_field() -> int | None:
    def converted(value: int | None, field: "attrs.Attribute[int]") -> int | None:
        return None if value is None else _as_integer(value, field)

    return attrs.field(default=None, converter=attrs.Converter(converted, takes_field=True))
