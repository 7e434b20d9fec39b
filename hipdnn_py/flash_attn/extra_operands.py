"""FlashAttention 3's further operands, as changes to Q and K before attention, and to O after."""

from typing import NamedTuple

import torch

from hipdnn_py.common.torch_internals import is_eager, needs_gradient
from hipdnn_py.errors import refuse, require
from hipdnn_py.pytorch.operands import require_understood
from hipdnn_py.pytorch.plans import Inputs

_FP8 = torch.float8_e4m3fn


class ExtraOperands(NamedTuple):
    """As the user gave them."""

    qv: torch.Tensor | None
    q_descale: torch.Tensor | None
    k_descale: torch.Tensor | None
    v_descale: torch.Tensor | None

    def check(self, q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, sequences: int) -> None:
        """All three have their heads last but one."""
        is_fp8 = q.dtype is _FP8
        if not q.dtype == k.dtype == v.dtype:
            refuse(f"q, k and v are {q.dtype}, {k.dtype} and {v.dtype}; use one type")
        require(not (is_fp8 and needs_gradient(q, k, v)), "FP8 operands have no backward pass")
        for name, tensor in self._asdict().items():
            if tensor is None:
                continue
            require_understood(tensor, name)
            if name == "qv":
                require(not is_fp8, "qv cannot go with FP8 operands")
                dims, dtype = [*q.shape[:-1], v.shape[-1]], q.dtype
            else:
                require(is_fp8, f"{name} is for operands of type {_FP8}, and q is {q.dtype}")
                dims, dtype = [sequences, k.shape[-2]], torch.float32
            found, needed = (list(tensor.shape), tensor.dtype), (dims, dtype)
            require(found == needed, f"{name} is {found}; it must be {needed}")
            require(tensor.device == q.device, f"{name} is on {tensor.device}, and q on {q.device}")

    def applied_to(self, inputs: Inputs) -> Inputs:
        """An FP8 Q is widened. K and V, which may be a whole cache, stay as they are."""
        q, k, v = inputs[:3]
        if self.qv is not None:  # q . k + qv . v is one product of the joined rows.
            qv = (self.qv if self.qv.dim() == 4 else self.qv[None]).transpose(1, 2)
            return inputs._replace(q=torch.cat([qv, q], 3), k=_joined(v, k))
        if q.dtype is not _FP8:
            return inputs
        q = q.float()
        for descale in (self.q_descale, self.k_descale):
            q = q if descale is None else q * _by_query(descale, inputs)
        return inputs._replace(q=q.bfloat16())

    def descaled(self, o: torch.Tensor, inputs: Inputs) -> torch.Tensor:
        return o if self.v_descale is None else o.mul_(_by_query(self.v_descale, inputs))


def _by_query(factors: torch.Tensor, inputs: Inputs) -> torch.Tensor:
    """From `[sequences, heads of K]` to dims that broadcast to Q's."""
    _, heads, tokens, _ = inputs.q.shape
    by_head = factors.repeat_interleave(heads // factors.shape[1], 1)
    if (starts := inputs.cu_seq_len_q) is None:
        return by_head[:, :, None, None]
    positions = torch.arange(tokens, dtype=starts.dtype, device=starts.device)
    sequences = torch.searchsorted(starts[1:-1].contiguous(), positions, right=True)
    return by_head[sequences].T[None, :, :, None]


def _joined(v: torch.Tensor, k: torch.Tensor) -> torch.Tensor:
    """Latent attention's cache has each K right after its V, and then nothing is copied."""
    if is_eager() and not needs_gradient(v, k) and _follows(k, v):
        return v.as_strided((*v.shape[:3], v.shape[3] + k.shape[3]), v.stride())
    return torch.cat([v, k], 3)


def _follows(second: torch.Tensor, first: torch.Tensor) -> bool:
    is_alike = (first.shape[:3], first.stride()) == (second.shape[:3], second.stride())
    is_next = second.storage_offset() == first.storage_offset() + first.shape[3]
    has_one_storage = first.untyped_storage().data_ptr() == second.untyped_storage().data_ptr()
    return is_alike and is_next and has_one_storage and first.stride(3) == 1
