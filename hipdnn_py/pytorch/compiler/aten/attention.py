"""Attention in both directions, which comes as the drop-in's custom ops."""

from collections.abc import Sequence

import torch

from hipdnn_py.ir.primitives import copy
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.ops.attention.backward import SdpaBwdNode
from hipdnn_py.ops.attention.forward import SdpaFwdNode
from hipdnn_py.pytorch import ops, plans
from hipdnn_py.pytorch.compiler.aten.table import rule
from hipdnn_py.pytorch.compiler.writer import Value, Writer
from hipdnn_py.tensor import attributes_of

# These broadcast to the scores by themselves.
_MAY_REPEAT = ("bias", "alibi_slopes")


def _with_dense_rows(w: Writer, value: Value) -> TensorSpec:
    """As the fast kernels need them."""
    spec = w.whole(value)
    if spec.strides[-1] == 1 or spec.dims[-1] == 1:
        return spec
    return w.builder.add(copy(spec, w.builder.temporary(spec.data_type, spec.dims)))


def _fields(w: Writer, arguments: Sequence[object], needs_whole_bias: bool) -> dict[str, object]:
    tensors, options = ops.split_arguments(arguments)
    values: Sequence[Value | None] = tensors  # type: ignore[assignment]
    fields: dict[str, object] = {}
    for port, value in zip(plans.Inputs._fields, values, strict=False):
        if value is None:
            continue
        if port in _MAY_REPEAT and not needs_whole_bias:
            fields[port] = w.own(value)
        else:
            fields[port] = _with_dense_rows(w, value) if port in "qkv" else w.whole(value)
    captured = [attributes_of(w.own(one)) for one in values[len(plans.Inputs._fields) :] if one]
    return fields | plans.keywords_of(options, captured)


@rule(torch.ops.hipdnn.attention.default)
def _attention(w: Writer, *arguments: object) -> list[TensorSpec]:
    o, stats = (w.temporary_like(w.result_at(position)) for position in range(2))
    w.lower(SdpaFwdNode, o=o, stats=stats, **_fields(w, arguments, needs_whole_bias=False))
    return [o, stats]


@rule(torch.ops.hipdnn.attention_backward.default)
def _attention_backward(w: Writer, *arguments: object) -> list[TensorSpec]:
    *_, o, stats, do, dstats, wanted = arguments
    assert isinstance(wanted, Sequence)
    given = {"o": o, "stats": stats, "do": do, "dstats": dstats}
    saved = {
        port: _with_dense_rows(w, one) for port, one in given.items() if isinstance(one, Value)
    }
    ports = plans.gradient_ports(wanted)
    results = {port: w.temporary_like(w.result_at(at)) for at, port in enumerate(ports)}
    fields = _fields(w, arguments, needs_whole_bias=wanted[0]) | saved | results
    w.lower(SdpaBwdNode, deterministic_algorithm=w.flags.is_deterministic, **fields)
    return list(results.values())
