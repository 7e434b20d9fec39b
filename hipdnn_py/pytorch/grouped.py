"""The grouped matmul of a mixture of experts, in the form of `torch.nn.functional.grouped_mm`."""

import functools
from typing import Any, NamedTuple

import torch

from hipdnn_py import Graph, OffsetKind, Size
from hipdnn_py.errors import require
from hipdnn_py.pytorch.flops import tell_active_counters
from hipdnn_py.pytorch.forward_mode import call_op, refuse_unseen_tangents
from hipdnn_py.pytorch.operands import autocast, require_understood
from hipdnn_py.pytorch.plans import PLANS_KEPT


def grouped_mm(
    mat_a: torch.Tensor,
    mat_b: torch.Tensor,
    *,
    offs: torch.Tensor | None = None,
    out_dtype: torch.dtype | None = None,
) -> torch.Tensor:
    """Multiplies each expert's part of the operands, and has gradients of every order.

    | `mat_a` | `mat_b` | The result | What `offs` cuts |
    |---|---|---|---|
    | `[T, K]` | `[E, K, N]` | `[T, N]` | The rows |
    | `[E, M, K]` | `[K, T]` | `[M, T]` | The columns |
    | `[M, T]` | `[T, N]` | `[E, M, N]` | The sums |
    | `[E, M, K]` | `[E, K, N]` | `[E, M, N]` | Nothing: this is `torch.bmm` |

    Args:
        mat_a: The left operand, with any strides.
        mat_b: The right operand, of the same type.
        offs: `[E]` integers: where each expert's part ends. What lies past the last gives zeros.
            Offsets that fall, or that pass T, make the result NaN.
        out_dtype: By default that of the operands.
    """
    for name, operand in (("mat_a", mat_a), ("mat_b", mat_b)):
        require_understood(operand, name)
        require(operand.dim() in (2, 3), f"{name} has {operand.dim()} dims; it must have 2 or 3")
    a, b = autocast(mat_a, mat_b)
    require(
        a.dtype == b.dtype and a.is_floating_point(),
        f"mat_a has type {a.dtype} and mat_b {b.dtype}; they need one float type",
    )
    if a.dim() == b.dim() == 3:
        require(offs is None, "both operands have 3 dims, so there is nothing for offs to cut")
        return torch.bmm(a, b).to(out_dtype or a.dtype)
    require_understood(offs, "offs")
    assert offs is not None
    if a.dim() == 3:
        return grouped_mm(b.mT, a.mT, offs=offs, out_dtype=out_dtype).mT
    require(
        a.shape[1] == b.shape[-2],
        f"mat_a has {a.shape[1]} terms in each sum, and mat_b has {b.shape[-2]}",
    )
    require(
        offs.dim() == 1 and offs.shape[0] > 0 and (b.dim() == 2 or offs.shape[0] == b.shape[0]),
        f"offs has dims {list(offs.shape)}; it needs one offset for each expert",
    )
    require(
        a.device == b.device == offs.device,
        f"the tensors are on {a.device}, {b.device} and {offs.device}; they need one device",
    )
    return _call(a, b, offs, out_dtype or a.dtype)


def _call(a: torch.Tensor, b: torch.Tensor, ends: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    tell_active_counters()
    return call_op(torch.ops.hipdnn.grouped_mm, (a, b), a, b, ends, dtype)  # type: ignore[no-any-return]


@torch.library.custom_op("hipdnn::grouped_mm", mutates_args=())
def _grouped_mm(
    a: torch.Tensor, b: torch.Tensor, ends: torch.Tensor, dtype: torch.dtype
) -> torch.Tensor:
    """A has two dims. The offsets cut the sums if B has two as well, and otherwise the rows."""
    refuse_unseen_tangents()
    result = _new_result(a, b, ends, dtype)
    if not (a.numel() and b.numel()):
        return result.zero_()
    if b.dim() == 2:
        by_rows, others = {"token": _by_rows(a.mT), "doutput": _by_rows(b)}, {"result": result}
    else:
        by_rows, others = {"token": _by_rows(a), "result": result[None]}, {"weight": b}
    others["first_token_offset"] = ends
    layouts = [_Layout(port, one.shape, one.stride(), one.dtype) for port, one in others.items()]
    for port, one in by_rows.items():
        layouts.append(_Layout(port, one.shape[2:], one.stride()[1:], one.dtype, has_rows=True))
    built(a.device, tuple(layouts)).execute(by_rows | others)
    return result


def _by_rows(matrix: torch.Tensor) -> torch.Tensor:
    """With strides that do not depend on how many rows there are."""
    return (matrix if matrix.stride(1) == 1 else matrix.contiguous())[None]


class _Layout(NamedTuple):
    port: str
    dims: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: torch.dtype
    has_rows: bool = False  # Then it is `[1, any number, *dims]`.


@functools.lru_cache(PLANS_KEPT)
def built(device: torch.device, layouts: tuple[_Layout, ...]) -> Graph:
    graph, tensors = Graph(), {}
    for port, dims, strides, dtype, has_rows in layouts:
        if has_rows:
            dims, strides = (1, Size("rows"), *dims), (strides[0], *strides)
        tensors[port] = graph.tensor(dims, strides, dtype, name=port)
    like, token, ends = tensors["result"], tensors["token"], tensors["first_token_offset"]
    kind = OffsetKind.ENDS
    if "weight" in tensors:
        result = graph.moe_grouped_matmul(token, tensors["weight"], ends, offset_kind=kind)
    else:
        result = graph.moe_grouped_matmul_bwd(tensors["doutput"], token, ends, offset_kind=kind)
    result.set_output(True).set_name("result").set_data_type(like.data_type).set_stride(like.stride)
    graph.build(device)
    return graph


def _new_result(
    a: torch.Tensor, b: torch.Tensor, ends: torch.Tensor, dtype: torch.dtype
) -> torch.Tensor:
    experts = ends.shape if b.dim() == 2 else ()
    return a.new_empty((*experts, a.shape[0], b.shape[-1]), dtype=dtype)


def _save(ctx: Any, inputs: tuple[torch.Tensor, ...], output: torch.Tensor) -> None:
    ctx.save_for_backward(*inputs[:3])


def _gradients(ctx: Any, gradient: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
    (a, b, ends), da, db = ctx.saved_tensors, None, None
    gradient = gradient.to(a.dtype)

    def product(left: torch.Tensor, right: torch.Tensor) -> torch.Tensor:
        return _call(left, right, ends, a.dtype)

    if ctx.needs_input_grad[0]:
        da = product(b, gradient.mT).mT if b.dim() == 2 else product(gradient, b.mT)
    if ctx.needs_input_grad[1]:
        is_transposed = b.dim() == 3 and b.stride(1) == 1  # Then so is its gradient.
        db = product(gradient.mT, a).mT if is_transposed else product(a.mT, gradient)
    return da, db, None, None


_grouped_mm.register_fake(_new_result)
_grouped_mm.register_autograd(_gradients, setup_context=_save)
OP = torch.ops.hipdnn.grouped_mm.default
