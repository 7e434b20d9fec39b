"""Leaving out the guards that others imply, since every run checks those that stay.

Most guards, such as those on the width of an index, hold throughout the range of each size.
"""

import math
from collections.abc import Mapping

from hipdnn_py.ir.sizes import terms as formulas
from hipdnn_py.ir.sizes.terms import Atom, Terms
from hipdnn_py.ir.sizes.tracing import Range

_Bounds = tuple[float, float]  # The least and the greatest value. Finite ones are integers.
_UNKNOWN = -math.inf, math.inf


def without_implied(ranges: Mapping[Terms, Range]) -> dict[Terms, Range]:
    """Those on a symbol alone come first, since they bound the rest. Others keep their order."""
    known: dict[Atom, _Bounds] = {}
    needed = {}
    for formula in sorted(ranges, key=lambda formula: not _is_symbol(formula)):
        allowed, (least, greatest) = ranges[formula], _bounds(formula, known)
        low, high = max(least, allowed.low), min(greatest, allowed.high)
        excluded = {value for value in allowed.excluded if low <= value <= high}
        if allowed.low == allowed.high and (least, greatest) != (low, high):
            needed[formula] = allowed
        elif excluded or (least, greatest) != (low, high):
            needed[formula] = Range(
                low if low > least else -math.inf, high if high < greatest else math.inf, excluded
            )
        if atom := _only_atom(formula):
            known[atom] = low, high
    return needed


def _only_atom(formula: Terms) -> Atom | None:
    atom = formula[0][0][0]
    return atom if formula == formulas.of_atom(atom) else None


def _is_symbol(formula: Terms) -> bool:
    atom = _only_atom(formula)
    return atom is not None and not atom.function


def _bounds(terms: Terms, known: Mapping[Atom, _Bounds]) -> _Bounds:
    least: float = 0
    greatest: float = 0
    for atoms, coefficient in terms:
        product: _Bounds = coefficient, coefficient
        for atom in atoms:
            product = _product(product, known.get(atom) or _bounds_of_atom(atom, known))
        least, greatest = least + product[0], greatest + product[1]
    return least, greatest


def _product(left: _Bounds, right: _Bounds) -> _Bounds:
    corners = [a * b if a and b else 0 for a in left for b in right]  # Infinity times 0 is NaN.
    return min(corners), max(corners)


def _bounds_of_atom(atom: Atom, known: Mapping[Atom, _Bounds]) -> _Bounds:
    match atom.function, [_bounds(operand, known) for operand in atom.operands]:
        case "min", [left, right]:
            return min(left[0], right[0]), min(left[1], right[1])
        case "max", [left, right]:
            return max(left[0], right[0]), max(left[1], right[1])
        case "//", [(least, greatest), (least_divisor, greatest_divisor)]:
            if least >= 0 and least_divisor >= 1:
                low = 0 if greatest_divisor == math.inf else least // greatest_divisor
                return low, greatest if greatest == math.inf else greatest // least_divisor
    return _UNKNOWN
