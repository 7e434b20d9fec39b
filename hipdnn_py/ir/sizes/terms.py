"""Formulas, as polynomials in a normal form, so that equal ones are equal tuples.

Their variables are *atoms*: a symbol, or what no polynomial can say, such as a rounded quotient.
"""

import collections
import math
import operator
import re
import struct
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

Sizes = Mapping[str, int]  # The value of each symbol, by name.
NO_MAX = 2**63 - 1


class Symbol(NamedTuple):
    name: str
    hint: int = 0
    min: int = 0
    max: int = NO_MAX


class Atom(NamedTuple):
    function: str  # One of `FUNCTIONS`, or "" for a symbol.
    operands: tuple["Terms", ...] = ()
    symbol: Symbol = Symbol("")


# Each is a sorted product of atoms, with its coefficient. A constant's product is empty.
Terms = tuple[tuple[tuple[Atom, ...], int], ...]

# How Python spells each.
FUNCTIONS = {
    "//": "({}) // ({})",
    "min": "min({}, {})",
    "max": "max({}, {})",
    "bit_length": "({}).bit_length()",
    "power_of_2": "1 << ({})",
    "ratio_bits": "ratio_bits({}, {})",
}


def ratio_bits(numerator: int, denominator: int) -> int:
    """The int64 that has the same bits as their quotient in float64."""
    return int.from_bytes(struct.pack(">d", numerator / denominator), signed=True, byteorder="big")


ON_INTEGERS: dict[str, Callable[..., int]] = {
    "//": operator.floordiv,
    "min": min,
    "max": max,
    "bit_length": lambda number: number.bit_length(),
    "power_of_2": lambda exponent: 1 << exponent,
    "ratio_bits": ratio_bits,
}


def of_constant(value: int) -> Terms:
    return (((), value),) if value else ()


def of_atom(atom: Atom) -> Terms:
    return (((atom,), 1),)


def constant_part(terms: Terms) -> int:
    return terms[0][1] if terms and not terms[0][0] else 0


def is_constant(terms: Terms) -> bool:
    return not terms or not terms[-1][0]


def _normal(coefficients: Mapping[tuple[Atom, ...], int]) -> Terms:
    return tuple(sorted(term for term in coefficients.items() if term[1]))


def add(left: Terms, right: Terms, sign: int = 1) -> Terms:
    total = dict(left)
    for atoms, coefficient in right:
        total[atoms] = total.get(atoms, 0) + sign * coefficient
    return _normal(total)


def multiply(left: Terms, right: Terms) -> Terms:
    total: dict[tuple[Atom, ...], int] = collections.defaultdict(int)
    for atoms, coefficient in left:
        for other_atoms, other in right:
            total[tuple(sorted(atoms + other_atoms))] += coefficient * other
    return _normal(total)


def floor_divide(terms: Terms, divisor: Terms) -> Terms:
    """What divides evenly leaves the quotient, so that a known multiple needs no guard."""
    if len(divisor) > 1:
        factor = _exact_quotient(terms[-1:], divisor[-1:])
        if factor is not None and multiply(factor, divisor) == terms:
            return factor
        return of_atom(Atom("//", (terms, divisor)))
    quotients = {term: _exact_quotient((term,), divisor) for term in terms}
    whole = _normal(dict(quotient[0] for quotient in quotients.values() if quotient))
    rest = tuple(term for term, quotient in quotients.items() if not quotient)
    if not rest or (is_constant(rest) and is_constant(divisor)):
        return add(whole, of_constant(rest[0][1] // divisor[0][1] if rest else 0))
    common = math.gcd(divisor[0][1], *(coefficient for _, coefficient in rest))
    return add(
        whole, of_atom(Atom("//", (scaled_down(rest, common), scaled_down(divisor, common))))
    )


def scaled_down(terms: Terms, factor: int) -> Terms:
    return tuple((atoms, coefficient // factor) for atoms, coefficient in terms)


def _exact_quotient(terms: Terms, divisor: Terms) -> Terms | None:
    """Of one term by one term."""
    if not terms:
        return ()
    [(atoms, coefficient)], [(divisor_atoms, divisor_coefficient)] = terms, divisor
    left = list(atoms)
    for atom in divisor_atoms:
        if atom not in left:
            return None
        left.remove(atom)
    quotient, remainder = divmod(coefficient, divisor_coefficient)
    return None if remainder else ((tuple(left), quotient),)


def atoms_in(terms: Terms) -> Iterator[Atom]:
    """Each after those of its operands."""
    for atoms, _ in terms:
        for atom in atoms:
            for operand in atom.operands:
                yield from atoms_in(operand)
            yield atom


def evaluate(terms: Terms, sizes: Sizes, functions: Mapping[str, Callable[..., int]]) -> int:
    def value_of(atom: Atom) -> int:
        if not atom.function:
            return sizes[atom.symbol.name]
        return functions[atom.function](*(evaluate(one, sizes, functions) for one in atom.operands))

    return sum(coefficient * math.prod(map(value_of, atoms)) for atoms, coefficient in terms)


def spell(terms: Terms, name_of: Callable[[Atom], str]) -> str:
    """As Python, with the constant last."""
    parts = []
    for atoms, coefficient in sorted(terms, key=lambda term: -len(term[0])):
        factors = [str(abs(coefficient))] if abs(coefficient) != 1 or not atoms else []
        parts += ["-" if coefficient < 0 else "+", "*".join([*factors, *map(name_of, atoms)])]
    return re.sub(r"^- ", "-", " ".join(parts).removeprefix("+ ")) or "0"


def text_of(terms: Terms) -> str:
    """For people to read."""

    def name_of(atom: Atom) -> str:
        operands = [text_of(operand) for operand in atom.operands]
        if atom.function != "//":
            return FUNCTIONS[atom.function].format(*operands) if operands else atom.symbol.name
        return "({} // {})".format(*(one if one.isalnum() else f"({one})" for one in operands))

    return spell(terms, name_of)
