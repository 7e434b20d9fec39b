"""Reading sizes from the dims of buffers."""

import numbers
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from hipdnn_py.errors import ErrorCode, quoted, refuse
from hipdnn_py.ir import sizes as symbolic
from hipdnn_py.ir.sizes import Size, Sizes, Symbol
from hipdnn_py.ir.sizes.programs import Code, Program, Variable, size_named
from hipdnn_py.ir.values import TensorSpec

_CODE = ErrorCode.INVALID_VARIANT_PACK

Shapes = Sequence[Sequence[int] | None]  # For each of a reader's tensors. None if it has no buffer.


class _Source(NamedTuple):
    """A dim that gives one more size, from those that are known before it."""

    tensor: int
    axis: int
    name: str
    dim: Callable[[Sizes], int] | None  # None if the dim is the size itself.


class SizeReader:
    """A size is read from the simplest dim in which it is the only unknown, and is not squared."""

    def __init__(self, symbols: Mapping[str, Symbol], tensors: Sequence[TensorSpec]) -> None:
        self.symbols, self._tensors = symbols, tensors
        self._sources: list[_Source] = []
        while source := self._next_source():
            self._sources.append(source)
        self.names = {source.name for source in self._sources}  # Of the sizes that it can read.
        self._dims_at = symbolic.function_of([tensor.dims for tensor in tensors])
        self.used = sorted({source.tensor for source in self._sources})
        self._read_quickly = self._quick_reader()

    def _next_source(self) -> _Source | None:
        known = {source.name for source in self._sources}
        dims = [
            (dim, position, axis)
            for position, tensor in enumerate(self._tensors)
            if tensor.ragged_offset is None  # A ragged tensor's dims are only bounds.
            for axis, dim in enumerate(tensor.dims)
            if isinstance(dim, Size) and not _is_packed(tensor, axis)
        ]
        for dim, position, axis in sorted(dims, key=lambda found: len(found[0].terms)):
            unknown = [name for name in symbolic.symbols_in(dim) if name not in known]
            if len(unknown) == 1 and _is_linear(dim, unknown[0]):
                is_plain = [(len(atoms), factor) for atoms, factor in dim.terms] == [(1, 1)]
                formula = None if is_plain else symbolic.function_of(dim)
                return _Source(position, axis, unknown[0], formula)
        return None

    def _quick_reader(self) -> Callable[[Shapes], dict[str, int] | None]:
        """For sizes that are each a whole dim. It gives None for all else, and for any fault."""
        if any(source.dim for source in self._sources) or self.names != self.symbols.keys():
            return lambda _: None
        program = Program("shapes")
        for position, axis, name, _ in self._sources:
            shape = Variable(position, Code("shapes[{}]", self.used.index(position)))
            rank, size = len(self._tensors[position].dims), size_named(name)
            program.add("if {0} is None or len({0}) != {1}: return None", shape, rank)
            program.assign(size, Code("{}[{}]", shape, axis))
            symbol = self.symbols[name]
            program.add("if not {} <= {} <= {}: return None", symbol.min, size, symbol.max)
        return program.returning({source.name: size_named(source.name) for source in self._sources})

    def read(self, shapes: Shapes, given: Sizes) -> dict[str, int]:
        """`shapes` are of the `used` tensors. `given` has the sizes that the caller states."""
        if not given and (sizes := self._read_quickly(shapes)):
            return sizes
        sizes = self.checked(given)
        for position, axis, name, dim in self._sources:
            if name in sizes:
                continue
            shape, tensor = shapes[self.used.index(position)], self._tensors[position]
            if shape is None:
                refuse(f"input tensor {tensor.name!r} is missing from the pack", _CODE)
            start = dim({**sizes, name: 0}) if dim else 0
            step = dim({**sizes, name: 1}) - start if dim else 1
            is_right_rank = len(shape) == len(tensor.dims)
            value = (shape[axis] - start) // (step or 1) if is_right_rank else -1
            if value < 0 or start + value * step != shape[axis]:
                refuse(f"{_found(tensor, shape)}; it was declared as {list(tensor.dims)}", _CODE)
            sizes[name] = value
        for name, symbol in self.symbols.items():
            if name not in sizes:
                refuse(f"no input's dims give size {name!r}; state it in `sizes`", _CODE)
            if not symbol.min <= sizes[name] <= symbol.max:
                bound = (
                    f"at least {symbol.min}"
                    if sizes[name] < symbol.min
                    else f"at most {symbol.max}"
                )
                refuse(f"size {name!r} is {sizes[name]}; it was declared to be {bound}", _CODE)
        return sizes

    def checked(self, given: Sizes) -> dict[str, int]:
        for name, value in given.items():
            if name not in self.symbols:
                refuse(f"the graph has no size named {name!r}; it has {list(self.symbols)}", _CODE)
            if not isinstance(value, numbers.Integral) or isinstance(value, Size):
                refuse(f"size {name!r} is {value!r}; it must be an integer", _CODE)
        return {name: int(value) for name, value in given.items()}

    def require_agreement(self, shapes: Shapes, sizes: Sizes, given: Sizes) -> None:
        """Names a buffer whose dims do not fit the sizes, and the buffers that those came from."""
        for tensor, shape, dims in zip(self._tensors, shapes, self._dims_at(sizes), strict=True):
            if shape is None or len(shape) != len(tensor.dims) or tensor.ragged_offset is not None:
                continue
            for axis, dim in enumerate(tensor.dims):
                if (
                    isinstance(dim, Size)
                    and shape[axis] != dims[axis]
                    and not _is_packed(tensor, axis)
                ):
                    origins = [
                        self._origin(name, sizes, given) for name in symbolic.symbols_in(dim)
                    ]
                    found = f"{_found(tensor, shape)}, and was declared as {list(tensor.dims)}"
                    refuse(f"{found}, but {' and '.join(origins)}", _CODE)

    def _origin(self, name: str, sizes: Sizes, given: Sizes) -> str:
        if name in given:
            return f"{name} is stated as {sizes[name]}"
        position = next(source.tensor for source in self._sources if source.name == name)
        return f"tensor {quoted(self._tensors[position].name)} makes {name} {sizes[name]}"


def _found(tensor: TensorSpec, shape: Sequence[int]) -> str:
    return f"tensor {quoted(tensor.name)} has dims {list(shape)}"


def _is_packed(tensor: TensorSpec, axis: int) -> bool:
    """Its buffer then counts bytes, which do not tell an odd size from the next."""
    return symbolic.estimated(tensor).packed_axis == axis


def _is_linear(dim: Size, name: str) -> bool:
    products = [atoms for atoms, _ in dim.terms]
    if any(atom.function for atoms in products for atom in atoms):
        return False
    return all(sum(atom.symbol.name == name for atom in atoms) <= 1 for atoms in products)
