"""Sizes that are known only at `execute`.

A `Size` is an integer that also knows its formula. Inference, the passes and the planners run on
sizes as on any integer. In a *trace*, each decision that they take from one becomes a *guard*. The
plan then serves all sizes that pass its guards, and its numbers follow from their formulas.
"""

from hipdnn_py.ir.sizes.choices import ranked
from hipdnn_py.ir.sizes.programs import function_of
from hipdnn_py.ir.sizes.records import at_sizes, estimated, fixed, symbols_in
from hipdnn_py.ir.sizes.size import Ratio, Size, maximum, minimum, ratio
from hipdnn_py.ir.sizes.terms import Sizes, Symbol
from hipdnn_py.ir.sizes.tracing import estimating, is_tracing, traced_values

__all__ = [
    "Dim",
    "Dims",
    "Ratio",
    "Size",
    "Sizes",
    "Symbol",
    "at_sizes",
    "estimated",
    "estimating",
    "fixed",
    "function_of",
    "is_tracing",
    "maximum",
    "minimum",
    "ranked",
    "ratio",
    "symbols_in",
    "traced_values",
]

Dim = int  # To a type checker, a `Size` is an `int`.
Dims = tuple[Dim, ...]
