"""Declaring tensors and ops: what a graph and a score modifier's graph share."""

import functools
import inspect
import numbers
import operator
import types
import typing
from collections.abc import Callable, Iterable, Sequence

import attrs
import torch

from hipdnn_py.common.signatures import REQUIRED, Parameter, describe
from hipdnn_py.cudnn import enums, tensors
from hipdnn_py.cudnn.enums import as_type, member, scalar_type, tensor_reordering
from hipdnn_py.cudnn.errors import supported_if, with_cudnn_errors
from hipdnn_py.cudnn.nodes import Node, OutDims
from hipdnn_py.cudnn.ops import ABSENT, OPS
from hipdnn_py.cudnn.tensors import Layout
from hipdnn_py.cudnn.translation import Call, Op, Options, ScoreCalls, ScoreMod
from hipdnn_py.dtypes import DataType
from hipdnn_py.errors import require
from hipdnn_py.graph import Graph
from hipdnn_py.ir import layout
from hipdnn_py.ops.attributes import accepted_types, keywords_of
from hipdnn_py.tensor import TensorAttributes, tensor_like

T = typing.TypeVar("T")

NOT_SET = enums.data_type.NOT_SET
Tensor = tensors.tensor  # Inside the classes, `tensor` is a method.
Type = enums.data_type | torch.dtype

_PORT = TensorAttributes | None
_TYPES: dict[object, object] = {
    TensorAttributes: Tensor,
    DataType: enums.data_type,
    **enums.BY_OURS,
}
# The parameters that our ops lack.
_PARAMETERS = {
    "padding": Parameter("padding", float, 0.0),
    "in_place_index": Parameter("in_place_index", int | None, None, "It is not implemented."),
    "is_inference": Parameter(
        "is_inference", bool | None, None, "The opposite of `generate_stats`."
    ),
    "adaptive": Parameter("adaptive", bool, False, "Whether each sample has its own scale."),
    "has_dbias": Parameter("compute_dbias", bool, True, "Whether to return a bias's gradient."),
    "kv_mask": Parameter(
        "kv_mask", _PORT, None, "`[B or 1, 1, 1, Skv]`. False hides a key; a float is added."
    ),
    "softmax_precision": Parameter("softmax_precision", DataType | None, None),
    "stats_use_log2": Parameter("stats_use_log2", bool, False, "Whether stats are in base 2."),
    "reshape_mode": Parameter(
        "reshape_mode",
        enums.reshape_mode,
        enums.reshape_mode.VIEW_ONLY,
        "`VIEW_ONLY` keeps the elements' order in memory, and `LOGICAL` their row-major order.",
    ),
}

_OUT_DIMS = {
    "out_dims": Parameter(
        "out_dims", OutDims, None, "The dims of its result, or of each by name. They are row-major."
    )
}


class Recorder:
    def __init__(self) -> None:
        self._calls: list[Call] = []

    def tensor(
        self,
        dim: Sequence[int],
        stride: Sequence[int] | None = None,
        data_type: Type = NOT_SET,
        is_virtual: bool = False,
        is_pass_by_value: bool = False,
        ragged_offset: Tensor | None = None,
        reordering_type: tensor_reordering = tensor_reordering.NONE,
        name: str = "",
        uid: int | None = -1,
        ragged_offset_multiplier: int = 1,
    ) -> Tensor:
        """Declares a tensor. By default it is row-major, and the build chooses its uid."""
        return Tensor(
            name=name,
            data_type=data_type,
            dim=dim,
            stride=layout.row_major(dim) if stride is None else stride,
            uid=None if uid == -1 else uid,
            is_virtual=is_virtual,
            is_pass_by_value=is_pass_by_value,
            ragged_offset=ragged_offset,
            ragged_offset_multiplier=ragged_offset_multiplier,
            reordering_type=reordering_type,
        )

    @with_cudnn_errors
    def tensor_like(self, input: object, name: str = "") -> Tensor:
        """Declares a tensor like another. Beside a GPU, one like a CPU buffer is pass-by-value."""
        if isinstance(input, Tensor):
            dim, stride = input.get_dim(), input.get_stride()
            return attrs.evolve(
                input, name=name, uid=None, dim=dim, stride=stride, bound_buffer=None
            )
        like = tensor_like(input, name)
        is_on_host = like.device == torch.device("cpu") and torch.cuda.is_available()
        kind = as_type(like.data_type)
        return self.tensor(like.dim, like.stride, kind, is_pass_by_value=is_on_host, name=name)

    def tensor_scalar(self, value: float, scalar_type: scalar_type, name: str = "") -> Tensor:
        """Declares a number that needs no buffer."""
        kind, number = enums.data_type.FLOAT, torch.tensor(float(value), device="cpu").item()
        if isinstance(value, numbers.Integral):
            number = int(value)
            kind = enums.data_type.INT32 if -(2**31) <= number < 2**31 else enums.data_type.INT64
        scalar = self.tensor([1], [1], kind, is_pass_by_value=True, name=name)
        scalar.value, scalar.scalar_type = number, member(enums.scalar_type, scalar_type)
        return scalar

    def _declared(self, value: T) -> T | Tensor:
        """A buffer in place of a tensor declares one like it, and stays bound to that."""
        if isinstance(value, list | tuple) and any(isinstance(one, torch.Tensor) for one in value):
            return typing.cast(T, type(value)(map(self._declared, value)))
        if not isinstance(value, torch.Tensor):
            return value
        return attrs.evolve(self.tensor_like(value), bound_buffer=value)

    def _record(
        self, op: Op, options: Options, operands: list[Tensor], node: Node
    ) -> Tensor | list[Tensor]:
        name = node.name = options["name"] = options["name"] or str(len(self._calls))
        ports = op.results or {port: op.node.suffix(port) for port in op.node.returned_ports()}
        for port, suffix in ports.items():
            options[port] = Tensor(name=f"{name}::{suffix}", is_virtual=True)
        if op.prepare:
            op.prepare(options)
        for operand, suffix in zip(operands, op.operand_suffixes, strict=False):
            operand.name = operand.name or f"{name}::{suffix}"
        results: list[Tensor] = [options[port] for port in ports]
        node.add_results({suffix: options[port] for port, suffix in ports.items()})
        self._calls.append(Call(op, options, operands, [one for one in results if one], node))
        return results if len(results) > 1 else results[0]


def _traced_once(callback: Callable[..., object]) -> ScoreMod:
    """Each plan has a translation of its own, but the script's callback runs only for the first."""
    traces: list[ScoreCalls] = []

    def trace(layout: Layout) -> ScoreCalls:
        if not traces:
            graph = Recorder()
            scores = graph.tensor(layout.dim, layout.stride, enums.data_type.FLOAT, is_virtual=True)
            result = callback(graph, scores)
            require(isinstance(result, Tensor), "a score modifier must return a graph tensor")
            traces.append(ScoreCalls(scores, graph._calls, typing.cast(Tensor, result)))
        return traces[0]

    return trace


def _method(name: str, op: Op) -> Callable[..., Tensor | list[Tensor]]:
    keywords = _PARAMETERS | dict(keywords_of(op.node.attributes_class()))
    ours: dict[str, Parameter] = {}
    for word in op.required.split() + op.optional.split():
        key, _, our_key = word.removesuffix("?").partition("=")
        ours[key] = keywords[our_key or key]
    required = list(ours)[: len(op.required.split())]
    ports = [key for key in required if ours[key].accepted == _PORT]
    ports = [key for key in ports if f"{key}?" not in op.required]

    def method(self: Recorder, *arguments: object, **named: object) -> Tensor | list[Tensor]:
        bound = signature.bind(self, *arguments, **named)
        given: Options = {
            key: self._declared(bound.arguments[key]) for key in ours if key in bound.arguments
        }
        operands = [*given.get("inputs", ()), *(given[key] for key in ports)]
        for operand in operands:
            if not isinstance(operand, Tensor):
                raise TypeError(f"expected a graph tensor, got a {type(operand).__name__}")
        options = {
            ours[key].keyword: _kept(given.get(key, theirs[key].default), ours[key]) for key in ours
        }
        for key in op.without_effect:
            del options[key]
        node = Node.of(name, given, bound.arguments.get("out_dims"))
        return self._record(op, options, operands, node)

    theirs = {}
    for key, (keyword, accepted, default, doc) in ours.items():
        if accepted in enums.BY_OURS or isinstance(default, DataType):
            default = _TYPES[type(default)][default.name]  # type: ignore[index, attr-defined]
        theirs[key] = Parameter(
            keyword,
            Tensor if key in ports else _in_cudnn_types(accepted),
            REQUIRED if key in required else default,
            "It has nothing to change here." if key in op.without_effect else doc,
        )
    native = op.ours or op.node.method
    summary = (
        f"cuDNN's form of `hipdnn_py.Graph.{native}`. {inspect.getdoc(getattr(Graph, native))}"
    )
    result = list[Tensor] if len(op.results or op.node.returned_ports()) > 1 else Tensor
    signature = describe(method, name, summary.partition("\n")[0], theirs, _OUT_DIMS, result)
    return method


def _kept(value: object, parameter: Parameter) -> object:
    """An argument as the record keeps it: in our enums, and safe from the script's later edits."""
    if parameter.keyword == "compute_data_type":
        return as_type(typing.cast(Type, value))
    if parameter.accepted in enums.BY_OURS:
        return getattr(parameter.accepted, member(enums.BY_OURS[parameter.accepted], value).name)
    if parameter.keyword == "reshape_mode":
        return member(enums.reshape_mode, value)
    if parameter.keyword.startswith("score_mod") and callable(value):
        return _traced_once(value)
    if Sequence in accepted_types(parameter.accepted) and isinstance(value, Iterable):
        return list(value)
    return value


def _in_cudnn_types(annotation: object) -> object:
    origin, members = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is None:
        return _TYPES.get(annotation, annotation)
    members = tuple(map(_in_cudnn_types, members))
    is_union = origin in (typing.Union, types.UnionType)
    return functools.reduce(operator.or_, members) if is_union else origin[members]


def _overloaded(
    first: Callable[..., object], second: Callable[..., object]
) -> Callable[..., object]:
    @functools.wraps(first)
    def method(*arguments: object, **named: object) -> object:
        try:
            return first(*arguments, **named)
        except TypeError:
            return second(*arguments, **named)

    vars(method)["overloads"] = [inspect.signature(first), inspect.signature(second)]
    return method


def _refusal(name: str) -> Callable[..., None]:
    def method(self: Recorder, *arguments: object, **named: object) -> None:
        """Raises `cudnnGraphNotSupportedError`, since we do not have this op."""
        supported_if(False, f"hipdnn_py has no {name} op")

    return method


for _name, _op in OPS.items():
    if isinstance(_op, list):
        setattr(Recorder, _name, _overloaded(*(_method(_name, form) for form in _op)))
    else:
        setattr(Recorder, _name, _method(_name, _op))
for _name in ABSENT:
    setattr(Recorder, _name, _refusal(_name))
