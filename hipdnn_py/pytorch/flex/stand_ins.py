"""What FlexAttention's callbacks get in place of tensors of rank 0.

A callback runs on every call of attention, so what it closes over cannot go stale. To be quick, its
ops are only listed here. A list that is new is then translated by `scalars.py`.
"""

import functools
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import NamedTuple

import torch

from hipdnn_py.common.torch_internals import is_eager
from hipdnn_py.pytorch.flex import scalars
from hipdnn_py.pytorch.flex.scalars import Scalar, unsupported
from hipdnn_py.pytorch.operands import require_understood
from hipdnn_py.pytorch.recording import Recorded, Recorder

_TRANSLATIONS_KEPT = 1024
_ARGUMENT_COUNT = 5  # The score, and its four indices.

Ending = Callable[[Scalar], Recorded]


class StandIn:
    """The callback's arguments have the first numbers, and the results of its ops follow."""

    __slots__ = ("_number", "_trace")
    shape, ndim = torch.Size(), 0

    def __init__(self, trace: "Trace", number: int) -> None:
        self._trace, self._number = trace, number

    @classmethod
    def __torch_function__(
        cls,
        function: Callable[..., object],
        types: object,
        arguments: Sequence[object] = (),
        keywords: Mapping[str, object] | None = None,
    ) -> "StandIn":
        name, keywords = function.__name__.split(".")[0].strip("_"), keywords or {}
        if name in ("getitem", "index"):
            table, index = arguments
            name, arguments = "getitem", (table, *_parts_of(index))
        for one in (*arguments, *keywords.values()):
            if isinstance(one, StandIn):
                return one._trace.add(name, *arguments, **keywords)
        unsupported(f"the function {name}")

    @property
    def dtype(self) -> torch.dtype:
        return self._trace.dtype_of(self)

    @property
    def device(self) -> torch.device:
        return self._trace.device

    def __getitem__(self, index: object) -> "StandIn":
        return self._trace.add("getitem", self, *_parts_of(index))

    def __bool__(self) -> bool:
        unsupported("the truth of a tensor; use &, |, ~ or torch.where")

    def __iter__(self) -> None:
        """Python would otherwise index it without end."""
        unsupported("a loop over a tensor")

    def where(self, condition: object, other: object) -> "StandIn":
        """Only as a method does it take the condition second."""
        return self._trace.add("where", condition, self, other)

    def __getattr__(self, name: str) -> Callable[..., "StandIn"]:
        if name.startswith("_"):
            raise AttributeError(name)
        return functools.partial(self._trace.add, name.rstrip("_"), self)

    __hash__ = object.__hash__


def _parts_of(index: object) -> Sequence[object]:
    return index if isinstance(index, tuple | list) else (index,)


def _operator(name: str) -> Callable[..., StandIn]:
    return lambda self, *others: self._trace.add(name, self, *others)


for _name in scalars.OPERATORS:
    setattr(StandIn, f"__{_name}__", _operator(_name))


class _Translation(NamedTuple):
    """What a `Recorder` gains from one callback."""

    lines: list[str]
    integers: list[int]
    floats: list[float]
    tensor_positions: list[int]  # Among the trace's tensors.
    indexed_axes: list[int]
    last_line: int
    dtype: torch.dtype  # Of the callback's result.


_TRANSLATIONS: dict[Hashable, _Translation] = {}


class Trace:
    """The ops of one run of a callback."""

    def __init__(self, graph: Recorder) -> None:
        self._graph, self.device = graph, graph.device
        self._ops: list[tuple[str, Sequence[object], Mapping[str, object]]] = []
        self._tensors: list[torch.Tensor] = []
        self._key: list[Hashable] = []  # Of the ops, it has all that their translation depends on.
        self.score, *self.indices = (StandIn(self, number) for number in range(_ARGUMENT_COUNT))

    def add(self, name: str, /, *arguments: object, **keywords: object) -> StandIn:
        self._key.append(name)
        table = [self._captured(arguments[0])] if name == "getitem" else []
        operands = table + [self._operand(one) for one in arguments[len(table) :]]
        if keywords:
            keywords = {word: self._operand(value) for word, value in keywords.items()}
        self._key.append(tuple(keywords))
        self._ops.append((name, operands, keywords))
        return StandIn(self, _ARGUMENT_COUNT + len(self._ops) - 1)

    def _operand(self, value: object) -> object:
        if type(value) is StandIn:
            self._key.append(value._number)
        elif type(value) is int or not isinstance(value, torch.Tensor):  # The second test is slow.
            self._key.append(repr(value))  # It tells 1 from 1.0, and 0.0 from -0.0.
        else:
            return self._captured(value.reshape(1).to(self.device) if value.numel() == 1 else value)
        return value

    def _captured(self, value: object) -> object:
        if not isinstance(value, torch.Tensor):
            return self._operand(value)
        require_understood(value, "a tensor that a callback reads")
        self._tensors.append(value)
        self._key.append((self._position_of(value), value.dtype, value.dim(), value.numel() == 1))
        return value

    def _position_of(self, tensor: torch.Tensor) -> int:
        return [*map(id, self._tensors)].index(id(tensor))

    def dtype_of(self, value: StandIn) -> torch.dtype:
        return self._translation(value, scalars.as_score).dtype

    def recorded(self, result: object, ending: Ending) -> Recorded:
        """Adds the ops to the graph, and then those of `ending`."""
        found, graph = self._translation(result, ending), self._graph
        graph.lines += found.lines
        graph.integers += found.integers
        graph.floats += found.floats
        graph.tensors += [self._tensors[position] for position in found.tensor_positions]
        graph.indexed_axes += found.indexed_axes
        return Recorded(graph, found.last_line, {0}, None)

    def _translation(self, result: object, ending: Ending) -> _Translation:
        result = self._operand(result)
        if not is_eager():  # A tracer's symbols mean something else in the next trace.
            return self._translated(result, ending)
        key = ending, *self._key
        if (found := _TRANSLATIONS.get(key)) is None:
            if len(_TRANSLATIONS) >= _TRANSLATIONS_KEPT:
                _TRANSLATIONS.clear()
            found = _TRANSLATIONS[key] = self._translated(result, ending)
        return found

    def _translated(self, result: object, ending: Ending) -> _Translation:
        graph = self._graph.new_like()
        values: list[object] = [*scalars.arguments_in(graph)]

        def value_of(operand: object) -> object:
            return values[operand._number] if isinstance(operand, StandIn) else operand

        for name, operands, keywords in self._ops:
            options = {word: value_of(value) for word, value in keywords.items()}
            values.append(scalars.called(graph, name, [*map(value_of, operands)], options))
        scalar = Scalar.of(graph, value_of(result))
        last_line = ending(scalar).number
        return _Translation(
            lines=graph.lines,
            integers=graph.integers,
            floats=graph.floats,
            tensor_positions=[*map(self._position_of, graph.tensors)],
            indexed_axes=graph.indexed_axes,
            last_line=last_line,
            dtype=scalar.dtype,
        )
