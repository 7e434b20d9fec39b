"""The sizes inside nested records: tuples, lists, dicts, slices and frozen attrs classes."""

from collections.abc import Callable
from typing import TypeVar, cast

import attrs

from hipdnn_py.errors import require
from hipdnn_py.ir.sizes import terms as formulas
from hipdnn_py.ir.sizes.size import ON_SIZES, Ratio, Size, ratio
from hipdnn_py.ir.sizes.terms import Sizes, Symbol

R = TypeVar("R")


def at_sizes(record: R, sizes: Sizes) -> R:
    """With each formula's value. The `sizes` may be those of a trace."""
    return _mapped(record, lambda size: formulas.evaluate(size.terms, sizes, ON_SIZES))


def fixed(record: R) -> R:
    """With plain integers. A trace then serves only these values."""
    return _mapped(record, int)


def estimated(record: R) -> R:
    """With the values at the hints or in the trace, and no guard. They must decide only speed."""
    return _mapped(record, lambda size: size.value)


def symbols_in(record: object) -> dict[str, Symbol]:
    """By name, in order of first use."""
    found: dict[str, Symbol] = {}

    def note(size: Size) -> int:
        for symbol in (atom.symbol for atom in formulas.atoms_in(size.terms) if not atom.function):
            is_same = found.setdefault(symbol.name, symbol) == symbol
            require(
                is_same, f"two sizes are named {symbol.name!r}, and their hints or ranges differ"
            )
        return size

    _mapped(record, note)
    return found


def _mapped(record: R, function: Callable[[Size], int]) -> R:
    """What has no size in it stays the same object."""
    if isinstance(record, Size):
        return cast(R, function(record))
    members = _members(record)
    changed = [_mapped(member, function) for member in members]
    if all(new is old for new, old in zip(changed, members, strict=True)):
        return record
    return cast(R, _rebuilt(record, changed))


def _members(record: object) -> list[object]:
    match record:
        case tuple() | list():
            return list(record)
        case dict():
            return list(record.values())
        case slice():
            return [record.start, record.stop, record.step]
    kind = type(record)
    if attrs.has(kind) and kind.__setattr__.__name__ == "_frozen_setattrs":
        return [getattr(record, field.name) for field in attrs.fields(kind)]
    return []


def _rebuilt(record: object, members: list[object]) -> object:
    kind: Callable[..., object] = type(record)
    match record:
        case Ratio():
            return ratio(*cast(list[int], members))
        case dict():
            return dict(zip(record, members, strict=True))
        case slice():
            return slice(*members)
        case tuple() | list():
            return getattr(kind, "_make", kind)(members)
    aliases = (field.alias for field in attrs.fields(cast(type[attrs.AttrsInstance], kind)))
    return kind(**dict(zip(aliases, members, strict=True)))
