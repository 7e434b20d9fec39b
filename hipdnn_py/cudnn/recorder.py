"""Declaring tensors and pointwise ops: what a graph and a score modifier's graph share."""

import inspect
import numbers
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import attrs
import torch

from hipdnn_py.cudnn import enums, layouts, tensors
from hipdnn_py.cudnn.enums import as_type, member, scalar_type, tensor_reordering
from hipdnn_py.cudnn.errors import with_cudnn_errors
from hipdnn_py.cudnn.translation import Call, Translation
from hipdnn_py.ir.scalar.modes import MODES
from hipdnn_py.ops.pointwise_graph import method_name
from hipdnn_py.tensor import modelled_on

NOT_SET = enums.data_type.NOT_SET
# Inside the classes, `tensor` is a method.
Tensor = tensors.tensor
Type = enums.data_type | torch.dtype


class Recorder:
    def __init__(self) -> None:
        self._calls: list[Call] = []

    def tensor(
        self,
        dim: Sequence[int],
        stride: Sequence[int],
        data_type: Type = NOT_SET,
        is_virtual: bool = False,
        is_pass_by_value: bool = False,
        ragged_offset: Tensor | None = None,
        reordering_type: tensor_reordering = tensor_reordering.NONE,
        name: str = "",
        uid: int = -1,
    ) -> Tensor:
        return Tensor(
            name=name,
            data_type=data_type,
            dim=dim,
            stride=stride,
            uid=None if uid == -1 else uid,
            is_virtual=is_virtual,
            is_pass_by_value=is_pass_by_value,
            ragged_offset=ragged_offset,
            reordering_type=reordering_type,
        )

    @with_cudnn_errors
    def tensor_like(self, input: Any, name: str = "") -> Tensor:
        """Beside a GPU, one like a buffer on the host is pass-by-value."""
        if isinstance(input, Tensor):
            dim, stride = input.get_dim(), input.get_stride()
            return attrs.evolve(input, name=name, uid=None, dim=dim, stride=stride)
        like = modelled_on(input, name)
        is_on_host = like.device == torch.device("cpu") and torch.cuda.is_available()
        kind = as_type(like.data_type)
        return self.tensor(like.dim, like.stride, kind, is_pass_by_value=is_on_host, name=name)

    def tensor_scalar(self, value: float, scalar_type: scalar_type) -> Tensor:
        kind, number = enums.data_type.FLOAT, torch.tensor(float(value), device="cpu").item()
        if isinstance(value, numbers.Integral):
            number = int(value)
            kind = enums.data_type.INT32 if -(2**31) <= number < 2**31 else enums.data_type.INT64
        scalar = self.tensor([1], [1], kind, is_pass_by_value=True)
        scalar._value = number
        when = member(enums.scalar_type, scalar_type)
        scalar._is_compile_time_constant = when is enums.scalar_type.COMPILE_TIME_CONST
        return scalar

    def _record(self, call: Call) -> None:
        self._calls.append(call)

    def _named(self, name: str, *operands: Any, suffixes: Sequence[str] = ()) -> str:
        """The node's name. Unnamed operands take theirs from it and `suffixes`."""
        for operand in operands:
            if not isinstance(operand, Tensor):
                raise TypeError(f"expected a graph tensor, got a {type(operand).__name__}")
        name = name or str(len(self._calls))
        for operand, suffix in zip(operands, suffixes, strict=False):
            operand.name = operand.name or f"{name}::{suffix}"
        return name

    if TYPE_CHECKING:  # The pointwise methods are added below.

        def __getattr__(self, method: str) -> Callable[..., Tensor]: ...

    def _pointwise(
        self,
        op: str,
        operands: Sequence[Tensor],
        compute_data_type: Type,
        name: str,
        **options: Any,
    ) -> Tensor:
        name = self._named(name, *operands, suffixes=("IN_0", "IN_1", "IN_2"))
        output, kind = new_output(name, "OUT_0"), as_type(compute_data_type)

        def call(to: Translation) -> None:
            in_16_bits = kind in (enums.data_type.HALF, enums.data_type.BFLOAT16)
            least = enums.data_type.FLOAT if in_16_bits else kind
            to.add(op, *operands, output_0=output, compute_data_type=least, name=name, **options)
            to.settle(output, partial(layouts.of_pointwise, [*map(to.layout_of, operands)]))

        self._record(call)
        return output


def new_output(node: str, suffix: str) -> Tensor:
    return Tensor(name=f"{node}::{suffix}", is_virtual=True)


_CLIPS = dict.fromkeys(("negative_slope", "lower_clip", "upper_clip"))
_NEEDED = inspect.Parameter.empty
_TYPE = {"compute_data_type": NOT_SET}
# Each method's operands, and its other parameters with their defaults, in cuDNN's order.
_METHODS: dict[str, tuple[Sequence[str], dict[str, Any]]] = {
    **{method_name(mode): (mode.operands, _TYPE) for mode in MODES},
    "bias": (("input", "bias"), _TYPE),
    "scale": (("input", "scale"), _TYPE),
    "binary_select": (("input0", "input1", "mask"), _TYPE),
    "gen_index": (("input",), {"axis": _NEEDED} | _TYPE),
    "relu": (("input",), _CLIPS | _TYPE),
    "relu_backward": (("loss", "input"), _CLIPS | _TYPE),
    "leaky_relu": (("input",), {"negative_slope": _NEEDED} | _TYPE),
    "leaky_relu_backward": (("loss", "input"), {"negative_slope": _NEEDED} | _TYPE),
    "swish": (("input",), {"swish_beta": None} | _TYPE),
    "swish_backward": (("loss", "input"), _TYPE | {"swish_beta": None}),
}


def _method_for(op: str, operands: Sequence[str], others: dict[str, Any]) -> Callable[..., Tensor]:
    defaults = dict.fromkeys(["self", *operands], _NEEDED) | others | {"name": ""}
    either_way = inspect.Parameter.POSITIONAL_OR_KEYWORD
    signature = inspect.Signature(
        [inspect.Parameter(name, either_way, default=value) for name, value in defaults.items()]
    )

    def method(*arguments: Any, **keywords: Any) -> Tensor:
        given: dict[str, Any] = defaults | signature.bind(*arguments, **keywords).arguments
        graph: Recorder = given.pop("self")
        return graph._pointwise(op, [*map(given.pop, operands)], **given)

    method.__name__, method.__signature__ = op, signature  # type: ignore[attr-defined]
    return method


for _op, _parameters in _METHODS.items():
    setattr(Recorder, _op, _method_for(_op, *_parameters))
