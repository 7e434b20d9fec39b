"""Annotations that say what a field of a kernel's record holds.

A record is a `NamedTuple` that kernels take as one argument. An engine fills it with the
descriptions in `runtime/arguments.py`, and the kernel sees the types below in their place.
A field that defaults to None belongs to an option, and leaves no instructions when it is None.
"""

from typing import TypeAlias

import triton.language as tl

Address: TypeAlias = tl.tensor  # A pointer into global memory.
Scalar: TypeAlias = tl.tensor  # One number, known only when the kernel runs.
Tile: TypeAlias = tl.tensor  # A vector or a matrix of numbers, held in registers.
Constant: TypeAlias = tl.constexpr  # A value that is compiled into the kernel.
