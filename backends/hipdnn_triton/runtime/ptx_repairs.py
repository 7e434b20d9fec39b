"""Keeps a fault of NVIDIA's assembler out of our kernels.

From Hopper on, ptxas joins `max(max(a, -b), c)` of signed integers into one instruction, and drops
the negation. It does the same with `min`. Versions 12.8 to 13.3 have this fault, and 13.4 does not.

LLVM makes that form of much else, such as `(abs(a) <= n) & (abs(b) <= n)`. So no rule for a
kernel's source could avoid it, and we change the PTX.
"""

import re

_REGISTER = re.compile(r"%\w+")
_EXTREME = re.compile(r"\b(?:min|max)(?:\.relu)?\.s(?:16|32|16x2)\s+%\w+,([^;]+);")
_COPY = re.compile(r"\b(?:mov|cvt)\.[\w.]+\s+(%\w+|\{[^}]*\}),([^;]+);")
_NEGATION = re.compile(r"\bneg\.s(16|32)\s+(%\w+),\s*(%\w+);")


def repaired(ptx: str) -> str:
    """Each negation that reaches a `min` or a `max` becomes `~(x - 1)`, which ptxas keeps."""
    if not _NEGATION.search(ptx):
        return ptx
    at_risk = _operands_of_extremes(ptx)

    def spelt_out(negation: re.Match[str]) -> str:
        bits, result, operand = negation.groups()
        if result not in at_risk:
            return negation[0]
        return f"add.s{bits} {result}, {operand}, -1; not.b{bits} {result}, {result};"

    return _NEGATION.sub(spelt_out, ptx)


def _operands_of_extremes(ptx: str) -> set[str]:
    """Their registers, and all that those are copied from."""
    sources: dict[str, list[str]] = {}
    for results, operands in _COPY.findall(ptx):
        for result in _REGISTER.findall(results):
            sources.setdefault(result, []).extend(_REGISTER.findall(operands))
    found, waiting = set[str](), _REGISTER.findall(" ".join(_EXTREME.findall(ptx)))
    while waiting:
        found.add(register := waiting.pop())
        waiting += sources.pop(register, [])
    return found
