"""Sizes in a saved graph. It lists them once, and a formula may stand wherever an integer may.

A formula is flat, in postfix order:
`2*tokens + 1` is `{"formula": [2, "tokens", ["*"], 1, ["+"]]}`.
"""

import operator
from collections.abc import Callable, Iterator, Mapping

from hipdnn_py.errors import refuse, require
from hipdnn_py.ir.sizes import Size, Symbol, maximum, minimum
from hipdnn_py.ir.sizes.terms import NO_MAX, Terms

_LONGEST_FORMULA = 256
_MOST_TERMS = 64  # A short formula could otherwise expand without bound.
_OPERATORS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "*": operator.mul,
    "//": operator.floordiv,
    "min": minimum,
    "max": maximum,
}


def symbol_record(symbol: Symbol) -> dict[str, object]:
    return {**symbol._asdict(), "max": None if symbol.max == NO_MAX else symbol.max}


def formula_record(terms: Terms) -> dict[str, list[object]]:
    words = list(_words(terms))
    require(len(words) <= _LONGEST_FORMULA, f"a size's formula has over {_LONGEST_FORMULA} parts")
    return {"formula": words}


def _words(terms: Terms) -> Iterator[object]:
    for number, (atoms, coefficient) in enumerate(terms or [((), 0)]):
        yield coefficient
        for atom in atoms:
            for operand in atom.operands:
                yield from _words(operand)
            yield from ([atom.function] if atom.function else atom.symbol.name, ["*"])
        if number:
            yield ["+"]


def with_sizes(file: dict[str, object]) -> object:
    """The file's data, with a `Size` in place of each formula."""
    if file["version"] == 1 or "sizes" not in file:
        return file
    records = file.pop("sizes")
    require(isinstance(records, list), "they must be a list")
    sizes = {}
    for record in records:  # type: ignore[attr-defined]
        is_whole = isinstance(record, dict) and set(record) == set(Symbol._fields)
        require(is_whole, f"each needs the fields {', '.join(Symbol._fields)}")
        size = Size(**record)
        sizes[record["name"]] = size
    return _replaced(file, sizes)


def _replaced(data: object, sizes: Mapping[str, Size]) -> object:
    match data:
        case {"formula": list(words), **rest} if not rest:
            return _evaluated(words, sizes)
        case dict():
            return {key: _replaced(value, sizes) for key, value in data.items()}
        case list():
            return [_replaced(value, sizes) for value in data]
    return data


def _evaluated(words: list[object], sizes: Mapping[str, Size]) -> int:
    require(len(words) <= _LONGEST_FORMULA, f"a formula has over {_LONGEST_FORMULA} parts")
    stack: list[int] = []
    for word in words:
        match word:
            case int() if not isinstance(word, bool) and abs(word) <= NO_MAX:
                stack.append(word)
            case str() if word in sizes:
                stack.append(sizes[word])
            case [str(name)] if name in _OPERATORS and len(stack) >= 2:
                try:
                    stack[-2:] = [result := _OPERATORS[name](*stack[-2:])]
                except ZeroDivisionError:
                    refuse("a formula divides by 0")
                is_short = len(getattr(result, "terms", ())) <= _MOST_TERMS
                require(is_short, f"a formula has over {_MOST_TERMS} terms")
            case _:
                refuse(f"a formula has {word!r:.60} where no such number, size or operator can be")
    require(len(stack) == 1, "a formula does not give one number")
    return stack[0]
