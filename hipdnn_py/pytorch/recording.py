"""A score modifier as text, numbers and tensors, which a custom op and a cache key can hold.

The callback runs on every call, so what it closes over cannot go stale, and Dynamo can trace it.
"""

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch

from hipdnn_py.common.operators import NO_TRUTH_VALUE_MESSAGE, Operators, gives_mask
from hipdnn_py.dtypes import TORCH_TYPES
from hipdnn_py.errors import refuse, require
from hipdnn_py.ops.attention.score_mod import ScoreMod
from hipdnn_py.ops.pointwise_graph import PointwiseGraph
from hipdnn_py.pytorch.operands import require_understood
from hipdnn_py.tensor import TensorAttributes

_METHODS = frozenset(name for name in vars(PointwiseGraph) if not name.startswith(("_", "tensor")))
_CASTS = {str(dtype): dtype for dtype in TORCH_TYPES.values()}


class Recorded(Operators):
    """Stands for the scores, which have the number 0, or for the result of the line so numbered."""

    def __init__(
        self, graph: "Recorder", number: int, sources: set[int], dtype: torch.dtype | None
    ) -> None:
        self.graph, self.number = graph, number
        self.sources = sources  # What it follows from, as `Recorder.source_shape` numbers them.
        self.known_dtype = dtype

    @property
    def shape(self) -> torch.Size:
        shapes = [self.graph.source_shape(source) for source in sorted(self.sources)]
        return shapes[0] if len(shapes) == 1 else torch.broadcast_shapes(*shapes)  # type: ignore[no-untyped-call]

    @property
    def dtype(self) -> torch.dtype:
        return self.known_dtype or self.graph.inferred_dtype(self.number)

    def __bool__(self) -> bool:
        refuse(NO_TRUTH_VALUE_MESSAGE)

    def __eq__(self, other: "Recorded | float") -> "Recorded":  # type: ignore[override]
        return self.eq(other)

    def __ne__(self, other: "Recorded | float") -> "Recorded":  # type: ignore[override]
        return self.ne(other)

    __hash__ = object.__hash__

    @classmethod
    def __torch_function__(
        cls, function: object, types: object, arguments: Sequence[Any] = (), keywords: object = None
    ) -> "Recorded":
        """It lets a torch tensor be indexed by these."""
        if function is not torch.Tensor.__getitem__:
            return NotImplemented  # type: ignore[no-any-return]
        table, index = arguments
        indices = index if isinstance(index, tuple) else (index,)
        return next(one for one in indices if isinstance(one, Recorded)).graph.look_up(
            table, indices
        )

    def _pointwise(self, method: str, *operands: "Recorded | float") -> "Recorded":
        return self.graph.__getattr__(method)(*operands)

    def _is_mask(self) -> bool:
        return self.known_dtype is torch.bool


Operand = Recorded | torch.Tensor | float


class Recorder:
    """Takes the place of a graph. Each line has a method and its arguments."""

    def __init__(self, q: torch.Tensor, k: torch.Tensor, cu_seq_len_q: torch.Tensor | None) -> None:
        self._q, self._k, self._starts = q, k, cu_seq_len_q
        self.device = q.device
        self.lines: list[str] = []
        self.integers: list[int] = []
        self.floats: list[float] = []
        self.tensors: list[torch.Tensor] = []
        self.indexed_axes: list[int] = []

    def new_like(self) -> "Recorder":
        """An empty one for the same scores."""
        return Recorder(self._q, self._k, self._starts)

    @property
    def scores(self) -> Recorded:
        return Recorded(self, 0, {0}, torch.float32)

    def __getattr__(self, method: str) -> Callable[..., Recorded]:
        if method not in _METHODS:
            raise AttributeError(f"a score modifier's graph has no method {method!r}")
        return lambda *arguments, **keywords: self.record(method, arguments, keywords)

    def gen_index(self, input: Recorded | torch.Tensor, axis: int, **options: Operand) -> Recorded:
        """The axis is recorded as counted from the last, since sharding adds leading ones."""
        rank = len(input.shape) if isinstance(input, Recorded | torch.Tensor) else 0
        axis = axis - rank if 0 <= axis < rank else axis
        self.indexed_axes.append(axis % 4)
        return self.record("gen_index", (input, axis), options)

    def look_up(self, table: torch.Tensor, indices: Iterable[Operand]) -> Recorded:
        """`table[indices]`."""
        found = self.record("look_up", (table, *indices))
        return Recorded(self, found.number, {0}, table.dtype)

    def cast(self, value: Operand, dtype: torch.dtype) -> Recorded:
        found = self.record(str(dtype), (value,))
        return Recorded(self, found.number, found.sources, dtype)

    def program(
        self, callback: Callable[..., Recorded] | None, soft_cap: float | None = None
    ) -> str:
        """Records one callback. Its numbers and tensors follow those of the one before.

        A size that it takes from a shape is one more number, and so in the plan's key.
        """
        self.lines, scores = [], self.scores
        if soft_cap:
            require(soft_cap > 0, "soft_cap must be positive, or 0 for no cap")
            self.lines += ["div =0 =float", "tanh =1", "mul =2 =float"]
            self.floats += [float(soft_cap), float(soft_cap)]
            scores = Recorded(self, len(self.lines), {0}, torch.float32)
        if callback is not None:
            scores = callback(self, scores)
        if not isinstance(scores, Recorded):
            refuse("score_mod must return a result of its graph")
        if scores.number != len(self.lines):
            self.identity(scores)
        return "\n".join(self.lines)

    def source_shape(self, source: int) -> torch.Size:
        """Source 0 is the scores, and the `tensors` follow."""
        if source:
            return self.tensors[source - 1].shape
        batch = self._q.shape[0] if self._starts is None else self._starts.numel() - 1
        return torch.Size([batch, *self._q.shape[1:3], self._k.shape[2]])

    def inferred_dtype(self, number: int) -> torch.dtype:
        """By adding the lines up to that one to a real graph, which is slow."""
        program = "\n".join(self.lines[:number])
        tensors = [PointwiseGraph.tensor(one.shape, data_type=one.dtype) for one in self.tensors]
        found = []

        def score_mod(graph: PointwiseGraph, scores: TensorAttributes) -> TensorAttributes:
            found.append(replay(program, self.integers, self.floats, tensors, graph, scores).dtype)
            return scores

        ScoreMod.traced(score_mod, self.source_shape(0))
        return found[0]

    def record(
        self,
        method: str,
        arguments: Iterable[Operand],
        keywords: dict[str, Operand] | None = None,
    ) -> Recorded:
        sources: set[int] = set()
        line = method
        for argument in arguments:
            line += " =" + self._word(argument, sources)
        for name, value in (keywords or {}).items():
            line += " " + name + "=" + self._word(value, sources)
        self.lines.append(line)
        return Recorded(self, len(self.lines), sources, torch.bool if gives_mask(method) else None)

    def _word(self, value: Operand, sources: set[int]) -> str:
        """Also adds to `sources` those of the value."""
        if isinstance(value, Recorded):
            sources.update(value.sources)
            return str(value.number)
        if type(value) is int:  # Asking whether it is a tensor is slow.
            self.integers.append(value)
            return "int"
        if isinstance(value, torch.Tensor):
            require_understood(value, "a tensor that score_mod reads")
            self.tensors.append(value if value.dim() else value[None])
            sources.add(len(self.tensors))
            return "tensor"
        require(
            isinstance(value, (int, float, torch.SymInt, torch.SymFloat)),
            "score_mod's operands and options must be its own results, torch tensors or numbers",
        )
        if isinstance(value, float) and value == 0 and math.copysign(1, value) < 0:
            return "-0"  # Among the floats of a plan's key, it would equal 0.0.
        if isinstance(value, (float, torch.SymFloat)):
            self.floats.append(float(value))
            return "float"
        self.integers.append(value + 0)  # A bool becomes an int.
        return "int"


def replay(
    program: str,
    integers: Iterable[int],
    floats: Iterable[float],
    tensors: Iterable[TensorAttributes],
    graph: PointwiseGraph,
    scores: TensorAttributes,
) -> TensorAttributes:
    results = [scores]
    sources = {"tensor": iter(tensors), "float": iter(floats), "int": iter(integers)}
    sources["-0"] = itertools.repeat(-0.0)
    for line in program.splitlines():
        method, *words = line.split()
        pairs = [word.split("=") for word in words]
        values = [(n, next(sources[v]) if v in sources else results[int(v)]) for n, v in pairs]
        keywords = {name: value for name, value in values if name}
        operands = [value for name, value in values if not name]
        if method == "look_up":
            operands[1:] = [operands[1:]]
        else:
            require(method in {*_METHODS, *_CASTS}, f"a score modifier has no method {method!r}")
        result = getattr(graph, "identity" if method in _CASTS else method)(*operands, **keywords)
        results.append(result.set_data_type(_CASTS[method]) if method in _CASTS else result)
    return results[-1]
