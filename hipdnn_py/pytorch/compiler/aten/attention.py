"""Attention in both directions, which comes as the drop-in's custom ops."""

from collections.abc import Mapping, Sequence

import torch

from hipdnn_py.ir.primitives import copy
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.ops.attention.backward import SdpaBwdNode
from hipdnn_py.ops.attention.forward import SdpaFwdNode
from hipdnn_py.pytorch import arguments as op_arguments
from hipdnn_py.pytorch import ops, plans  # noqa: F401 (It defines the custom ops.)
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


def _fields(
    w: Writer, arguments: Sequence[object], results: Mapping[str, TensorSpec]
) -> dict[str, object]:
    """A tensor that gets a gradient needs all its elements."""
    tensors, options = op_arguments.split(arguments)
    values: Sequence[Value | None] = tensors  # type: ignore[assignment]
    ports = dict(results)
    for port, value in zip(plans.Inputs._fields, values, strict=False):
        if value is None:
            continue
        if port in _MAY_REPEAT and f"d{port}" not in results:
            ports[port] = w.own(value)
        else:
            ports[port] = _with_dense_rows(w, value) if port in "qkv" else w.whole(value)
    if "page_table_k" in ports:
        ports["page_table_v"] = ports["page_table_k"]
    captured = [attributes_of(w.whole(one)) for one in values[plans.INPUT_COUNT :] if one]
    wanted = {port: attributes_of(ports.pop(port)) for port in results if "captured" in port}
    return plans.keywords_of(options, captured, wanted) | ports


@rule(torch.ops.hipdnn.attention.default)
def _attention(w: Writer, *arguments: object) -> list[TensorSpec]:
    results = {port: w.temporary_like(w.result_at(at)) for at, port in enumerate(plans.WITH_STATS)}
    w.lower(SdpaFwdNode, **_fields(w, arguments, results))
    return list(results.values())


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
    is_deterministic = w.flags.is_deterministic or op_arguments.split(arguments)[1].deterministic
    fields = _fields(w, arguments, results) | saved
    w.lower(SdpaBwdNode, deterministic_algorithm=is_deterministic, **fields)
    return list(results.values())
