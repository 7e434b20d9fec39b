"""A chain as a generated `function(argument, axes, inputs)`, which loads, computes and stores.

`axes` has an axis for each of the chain's. Pointers, strides and constants come in `inputs`, so
other sizes and other constants need no other code.
"""

import functools
import hashlib
import itertools
import operator
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import attrs
from triton.runtime import JITFunction

from hipdnn_py.dtypes import PACKED_TYPES, DataType
from hipdnn_py.ir.chain import Chain, Read
from hipdnn_py.ir.index_maps import Sampling, Unshuffling
from hipdnn_py.ir.layout import cdiv
from hipdnn_py.ir.primitives import constant
from hipdnn_py.ir.scalar.derivatives import Dual
from hipdnn_py.ir.sizes import fixed
from hipdnn_py.ir.values import FULL_ALIGNMENT, TensorSpec
from hipdnn_triton.codegen.writer import Hook, Value, Writer, is_stored_as_bytes
from hipdnn_triton.common import axes
from hipdnn_triton.runtime.arguments import (
    Argument,
    HostScalar,
    Integer,
    Pointer,
    bits_of,
    scalar_argument,
)

_MOST_NAMES = 4
_HELPERS = {
    "add_to": axes.add_to,
    "load": axes.load,
    "store": axes.store,
    "repeated": axes.repeated,
    "sampled": axes.sampled,
    "shuffled_places": axes.shuffled_places,
    "unpacked": axes.unpacked,
    "unshuffled": axes.unshuffled,
}


class Run(NamedTuple):
    """Says that an axis has consecutive indices from a multiple of `length`, its third member."""

    length: int
    tile_axis: int


def write_hook(
    chain: Chain,
    result_type: DataType | None = None,
    *,
    padded: bool = False,
    gathered: int = 0,
    runs: Mapping[int, Run] | None = None,
    adds: bool = False,
    turn: JITFunction = axes.turned,
) -> Hook:
    """`padded` gives the result the whole tile's shape, and zeros outside the chain's dims.

    On the last `gathered` axes, an index is the sum of the axis's first and third members. Each
    varies along one side of the tile, so strides multiply a row and a column, not every element.
    All of these but the last carry the mask of the whole tile.
    Along `runs`, a byte or a scale that serves several elements is loaded once.
    With `adds`, it adds its results to memory by atomics, and does not store them.
    A chain that has several arguments gets a tuple of them. `turn` does its quarter turns.
    """
    return _ChainHook(chain, runs, gathered, adds, turn).hook(
        result_type, padded and not _is_padded_by_its_load(chain, gathered)
    )


class SplitHook(NamedTuple):
    """A chain in two steps, so that a kernel can load several tiles before it stores any.

    `EVICTION` is Triton's `eviction_policy`, for the loads or the stores.
    """

    read: Hook  # `function(axes, inputs, EVICTION)` returns a tuple of all that is in memory.
    # `function(arguments, loaded, axes, inputs, WRITES, EVICTION)` takes and returns tuples.
    compute: Hook


def write_split_hook(chain: Chain, result_types: Sequence[DataType]) -> SplitHook:
    return SplitHook(write_read_hook(chain), _ChainHook(chain).compute_hook(result_types))


def write_read_hook(chain: Chain) -> Hook:
    """The first step of a `SplitHook`. Its tuple ends with a 0, so that it is never empty."""
    return _ChainHook(chain).read_hook()


def _is_padded_by_its_load(chain: Chain, gathered: int) -> bool:
    bare = chain.bare_tensor
    if bare is None or bare.packed_axis is not None:
        return False
    if gathered:  # E8M0 has no zero.
        return any(bare.effective_strides[:-1]) and bare.data_type is not DataType.FP8_E8M0
    return all(bare.effective_strides[-2:])


def chain_identifier(chain: Chain) -> str:
    """For a kernel's identifier: the first ops' names, and a digest of all that the code says."""
    if not chain.op_names and len(chain.writes) <= 1:
        return ""
    code: list[object] = [
        (i.mode.name, i.operands, i.options, i.axis, i.result_type.name) for i in chain.instructions
    ]
    code += [(chain.pair_gap,)] if chain.pair_gap else []
    ends = [write.value for write in chain.writes], [t.data_type.name for t in chain.tensors]
    digest = hashlib.sha256(repr((code, ends)).encode()).hexdigest()[:6]
    return "-".join([*chain.op_names[:_MOST_NAMES], digest])


class _ChainHook:
    def __init__(
        self,
        chain: Chain,
        runs: Mapping[int, Run] | None = None,
        gathered: int = 0,
        adds: bool = False,
        turn: JITFunction = axes.turned,
    ) -> None:
        self._store = "add_to" if adds else "store"
        self._chain, self._runs = chain, runs or {}
        self._gathered = range(len(chain.dims) - gathered, len(chain.dims))
        self._writer = Writer(coarse=False, turn=turn.__name__)
        self._eviction = ""  # The last argument of its loads and stores.
        self._helpers = {**_HELPERS, turn.__name__: turn}

    def hook(self, result_type: DataType | None, padded: bool) -> Hook:
        chain, writer = self._chain, self._writer
        arguments = ["argument"] if chain.argument_count == 1 else self._members("argument")
        # All reading comes before any writing, since a result may overwrite an input.
        values = self._values(arguments, [self._read(read) for read in chain.reads])
        has_barrier = len(chain.writes) > 1 or bool(chain.writes and chain.results)
        for statement in self._stores(values, has_barrier):
            writer.end_with(statement)
        results = []
        if result_type is not None:
            results = [writer.cast(values[at], result_type) for at in chain.results]
        if padded:
            inside = self._inside(range(len(chain.dims)))
            results = [writer.emit(f"tl.where({inside}, {result}, 0)") for result in results]
        return writer.hook("argument, axes, inputs", results, **self._helpers)

    def read_hook(self) -> Hook:
        self._eviction = ", eviction_policy=EVICTION"
        loaded = [self._read(read) for read in self._chain.reads_from_memory]
        self._unpack_axes()
        return self._writer.hook(
            "axes, inputs, EVICTION: tl.constexpr", [self._tuple([*loaded, 0])], **_HELPERS
        )

    def compute_hook(self, result_types: Sequence[DataType]) -> Hook:
        self._eviction = ", eviction_policy=EVICTION"
        chain, writer, numbers = self._chain, self._writer, itertools.count()
        loaded = [
            self._read(read)
            if read.tensor.is_pass_by_value
            else writer.typed(f"loaded[{next(numbers)}]", read.tensor.data_type)
            for read in chain.reads
        ]
        values = self._values(self._members("arguments"), loaded)
        # Its kernels have each element in one warp only, so a store needs no barrier.
        for statement in self._stores(values, has_barrier=False):
            writer.end_with(f"if WRITES: {statement}")
        pairs = zip(chain.results, result_types, strict=True)
        results = self._tuple([writer.cast(values[at], data_type) for at, data_type in pairs])
        parameters = "arguments, loaded, axes, inputs, WRITES: tl.constexpr, EVICTION: tl.constexpr"
        return writer.hook(parameters, [results], **_HELPERS)

    def _members(self, arguments: str) -> list[str]:
        return [f"{arguments}[{number}]" for number in range(self._chain.argument_count)]

    def _tuple(self, members: Sequence[Value | int]) -> Value:
        return self._writer.emit(f"({''.join(f'{member}, ' for member in members)})")

    def _values(self, arguments: Sequence[str], loaded: Sequence[Value]) -> list[Value | float]:
        given = [Dual(Value(self._writer, argument)) for argument in arguments]
        values = self._writer.write_chain(self._chain, given, loaded, self._index)
        self._unpack_axes()
        return [value.primal for value in values]

    def _unpack_axes(self) -> None:
        writer = self._writer
        for axis in range(len(self._chain.dims)):
            if axis in self._gathered:
                writer.begin_with(f"base{axis}, inside{axis}, shift{axis} = axes[{axis}]")
                writer.begin_with(f"index{axis} = base{axis} + shift{axis}")
            else:
                first = f", first{axis}" if axis in self._runs else ""
                writer.begin_with(f"index{axis}, inside{axis}{first} = axes[{axis}]")

    def _stores(self, values: Sequence[Value | float], has_barrier: bool) -> Iterator[str]:
        """The barrier is for a result that overwrites what another thread reads for another."""
        if has_barrier:
            yield "tl.debug_barrier()"
        for write in self._chain.writes:
            stored = self._writer.to_stored(values[write.value], write.tensor.data_type)
            indices = {axis: self._index(axis) for axis in _moving_axes(write.tensor)}
            pointers = self._pointers(write.tensor, indices)
            inside = self._inside(range(len(self._chain.dims)))
            yield f"{self._store}({pointers}, {stored}, {inside}{self._eviction})"

    def _input(self, argument: Argument) -> Value:
        return self._writer.emit(self._writer.add_input(argument))

    def _index(self, axis: int) -> Value:
        return Value(self._writer, f"index{axis % len(self._chain.dims)}")

    def _inside(self, on_axes: Iterable[int]) -> Value:
        masks = (Value(self._writer, f"inside{axis}") for axis in on_axes)
        return functools.reduce(operator.and_, masks)

    def _pointers(self, tensor: TensorSpec, indices: Mapping[int, Value]) -> Value:
        """Where two elements share a byte, that axis's index counts bytes."""
        per_byte = 2 if tensor.data_type in PACKED_TYPES else 1
        strides = tensor.strides
        if is_stored_as_bytes(tensor.data_type):
            tensor = attrs.evolve(tensor, data_type=DataType.UINT8)
        pointers = self._input(Pointer(tensor))
        widest = FULL_ALIGNMENT // tensor.torch_type.itemsize
        shifts = []
        for axis in sorted(indices, key=lambda axis: strides[axis] == 1):
            terms, stride = [indices[axis]], strides[axis] // per_byte
            if axis in self._gathered and indices[axis].value == self._index(axis).value:
                terms = [Value(self._writer, f"{term}{axis}") for term in ("base", "shift")]
            if strides[axis] > 1:
                unit = axes.multiple_of(stride, widest, axes.stored_elements(tensor))
                step = self._input(Integer(stride, 64, unit))
                terms = [term * step for term in terms]
            pointers += terms[0]
            shifts += terms[1:]
        return pointers + functools.reduce(operator.add, shifts) if shifts else pointers

    def _every(self, axis: int, step: int) -> tuple[Value, Value]:
        """The indices of the groups of `step` along a run, and which of them exist."""
        length, tile_axis = self._runs[axis]
        along_axis = "None, :" if tile_axis else ":, None"
        offsets = f"tl.arange(0, {max(length // step, 1)})[{along_axis}]"
        indices = self._writer.emit(f"first{axis} // {step} + {offsets}")
        count = cdiv(self._chain.dims[axis], step)
        return indices, indices < self._input(Integer(count, 64, axes.multiple_of(count, 16)))

    def _read(self, read: Read) -> Value:
        tensor, emit = read.tensor, self._writer.emit
        if tensor.is_pass_by_value:
            return self._writer.number(self._scalar(tensor))
        if read.is_preshuffled:
            return self._preshuffled(read)
        if read.samplings:
            return self._sampled(read)
        read = attrs.evolve(read, block=fixed(read.block))  # The code has it as a literal.
        indices, masks, grouped = {}, [], {}
        pairs = next((a for a in _moving_axes(tensor) if tensor.strides[a] == 1), None)
        pairs = pairs if tensor.data_type in PACKED_TYPES else None
        for axis in _moving_axes(tensor):
            step, run = read.block[axis] * (2 if axis == pairs else 1), self._runs.get(axis)
            if read.repeats(axis, self._chain.dims[axis]):
                indices[axis], mask = self._repeating(read, axis), self._inside([axis])
            elif run and step > 1 and run.length % step == 0:
                indices[axis], mask = self._every(axis, step)
                grouped[axis] = run
            else:
                index, mask = self._index(axis), self._inside([axis])
                indices[axis] = index if step == 1 else emit(f"{index} // {step}")
            masks.append(mask)
        inside = f", {functools.reduce(operator.and_, masks)}, 0" if masks else ""
        stored = emit(f"tl.load({self._pointers(tensor, indices)}{inside}{self._eviction})")
        if pairs is not None and pairs in grouped:
            stored = emit(f"unpacked({stored}, {grouped[pairs].tile_axis})")
        elif pairs is not None:
            stored = emit(f"{stored} >> (index{pairs} // {read.block[pairs]} & 1) * 4")
        value = self._writer.from_stored(stored, tensor.data_type)
        for axis, run in grouped.items():
            if read.block[axis] > 1:
                value = emit(f"repeated({value}, {read.block[axis]}, {run.tile_axis})")
        return value

    def _preshuffled(self, read: Read) -> Value:
        """A tile of whole runs is loaded as it lies. Any other loads a byte for each element."""
        tensor, emit, axis = read.tensor, self._writer.emit, read.samplings.index(Unshuffling())
        run = self._runs.get(axis)
        if run and run.length % Unshuffling.RUN == 0:
            as_stored = self._read(attrs.evolve(read, samplings=()))
            return emit(f"unshuffled({as_stored}, {run.tile_axis})")
        places, moving = emit(f"shuffled_places({self._index(axis)})"), _moving_axes(tensor)
        indices = {one: self._index(one) for one in moving} | {axis: emit(f"{places} // 2")}
        pairs = emit(f"tl.load({self._pointers(tensor, indices)}, {self._inside(moving)}, 0)")
        return self._writer.from_stored(emit(f"{pairs} >> {places} % 2 * 4"), tensor.data_type)

    def _repeating(self, read: Read, axis: int) -> Value:
        """A head's size is compiled in, so that a tile's columns need no division."""
        size, is_last = read.tensor.dims[axis], axis == len(self._chain.dims) - 1
        period = int(size) if is_last else self._input(Integer(size))
        return self._writer.emit(f"{self._index(axis)} // {read.block[axis]} % {period}")

    def _sampled(self, read: Read) -> Value:
        tensor, writer = read.tensor, self._writer
        moving = _moving_axes(tensor)
        indices, masks = {}, []
        for axis, sampling in enumerate(read.samplings):
            if not sampling and axis not in moving:
                continue
            index = self._index(axis)
            masks.append(self._inside([axis]))
            if isinstance(sampling, Sampling):
                # A round offset and size let the loads along a dense axis stay wide.
                offset, size = sampling.offset, tensor.dims[axis]
                reach = abs(offset) + max(self._chain.dims[axis], 2**16) * sampling.step + size
                bits = 32 if reach <= axes.MAX_NARROW_INDEX // 2 else 64
                gaining = axes.stored_elements(tensor) if tensor.strides[axis] == 1 else 0
                bounds = (
                    Integer(n, bits, axes.multiple_of(n, 16, gaining)) for n in (offset, size)
                )
                arguments = ", ".join(map(str, (index, *map(self._input, bounds))))
                how = f"{int(sampling.step)}, {int(sampling.spacing)}, {sampling.rounds_down}"
                found = writer.emit(f"sampled({arguments}, {how})")
                index = writer.emit(f"{found}[0]")
                masks.append(writer.emit(f"{found}[1]"))
            if axis in moving:
                indices[axis] = index
        inside = functools.reduce(operator.and_, masks)
        fill: Value | int = 0
        if read.fill != 0:
            number = writer.number(self._scalar(constant(read.fill)))
            fill = writer.to_stored(number, tensor.data_type)
        stored = writer.emit(f"load({self._pointers(tensor, indices)}, {inside}, {fill})")
        return writer.from_stored(stored, tensor.data_type)

    def _scalar(self, tensor: TensorSpec) -> Value:
        if tensor.data_type is not DataType.DOUBLE:
            return self._input(scalar_argument(tensor))
        bits: Argument = HostScalar(tensor.uid, is_float=False, as_bits=True)
        if tensor.constant is not None:
            bits = Integer(bits_of(tensor.constant), 64)
        expression = f"{self._input(bits)}.to(tl.int64).to(tl.float64, bitcast=True)"
        return self._writer.typed(expression, DataType.DOUBLE)


def _moving_axes(tensor: TensorSpec) -> list[int]:
    return [axis for axis, stride in enumerate(tensor.effective_strides) if stride]
