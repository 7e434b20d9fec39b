"""hipDNN's `get_x` and `set_x` methods, derived from an attrs class's fields."""

from collections.abc import Mapping
from typing import Any, ClassVar

import attrs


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
