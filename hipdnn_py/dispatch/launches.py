"""Kernel launches as data, which a saved plan holds and the GPU's driver runs with no backend."""

import enum
from collections.abc import Iterable
from typing import Protocol, runtime_checkable

import attrs

from hipdnn_py.dispatch.engine import Step


@attrs.frozen
class Binary:
    """One kernel's machine code, and what each of its blocks needs."""

    name: str
    code: bytes = attrs.field(repr=False)
    threads: int
    shared_bytes: int
    starts_early: bool  # It may start before the kernel ahead of it ends, and then waits itself.


class Source(enum.Enum):
    """Where a parameter's value comes from, and so what its `number` means."""

    CONSTANT = "the value itself, which may be a formula of the sizes"
    BUFFER = "the uid of the buffer whose address it is"
    SCRATCH = "an offset into the step's scratch memory, whose address it is"
    HOST_SCALAR = "the uid of a pass-by-value tensor"
    CAPACITY = "the uid of the buffer whose span in elements it is"


class CType(enum.Enum):
    INTEGER = "an address, or an integer of up to 64 bits"
    FLOAT = "float32"
    DOUBLE = "float64"


@attrs.frozen
class Parameter:
    source: Source
    number: int | float
    c_type: CType = CType.INTEGER


@attrs.frozen
class TensorMap:
    """A TMA descriptor. Its axes run from the outermost, and its strides count elements."""

    address: Parameter
    dims: tuple[int, ...]
    strides: tuple[int, ...]
    box: tuple[int, ...]
    element_bytes: int
    element_type: int  # A `CUtensorMapDataType`.
    swizzle: int  # A `CUtensorMapSwizzle`.


@attrs.frozen
class BinaryLaunch:
    binary: Binary
    blocks: int
    is_persistent: bool  # Its blocks loop over the work, so fewer would do it too.
    parameters: tuple[Parameter | TensorMap, ...]


@runtime_checkable
class CompiledStep(Step, Protocol):
    """A step that does nothing but launch kernels."""

    def binary_launches(self) -> Iterable[BinaryLaunch]:
        """In running order."""
