"""Sending PyTorch's own attention calls to us, whatever code makes them."""

import torch

from hipdnn_py.common.torch_internals import call_composite, remove_kernels
from hipdnn_py.errors import HipdnnError
from hipdnn_py.pytorch.attention import scaled_dot_product_attention

_OP = torch.ops.aten.scaled_dot_product_attention.default
# PyTorch's own implementation has no key of a device, so it stays within reach beneath these.
_KEYS = "CPU", "CUDA", "AutogradCPU", "AutogradCUDA"


class Activation:
    """What `activate` returns. In a `with` statement, it ends with the block."""

    _library: torch.library.Library | None = None
    _count = 0  # Of those that have not ended.
    _had_fast_path = True

    def __init__(self) -> None:
        self._has_ended = False
        Activation._count += 1
        if Activation._library is None:
            Activation._library = torch.library.Library("aten", "IMPL")  # type: ignore[no-untyped-call]
            for key in _KEYS:
                Activation._library.impl(_OP, _attend, key)  # type: ignore[no-untyped-call]
            # In inference, that path of `nn.MultiheadAttention` has kernels of its own.
            Activation._had_fast_path = torch.backends.mha.get_fastpath_enabled()
            torch.backends.mha.set_fastpath_enabled(False)

    def remove(self) -> None:
        """Ends it. The calls go back to PyTorch once every activation has ended."""
        Activation._count -= not self._has_ended
        self._has_ended = True
        if not Activation._count and Activation._library is not None:
            remove_kernels(Activation._library)
            Activation._library = None
            torch.backends.mha.set_fastpath_enabled(Activation._had_fast_path)

    def __enter__(self) -> "Activation":
        return self

    def __exit__(self, *_: object) -> None:
        self.remove()


def activate() -> Activation:
    """Runs every call of PyTorch's `scaled_dot_product_attention` on our kernels, in all threads.

    It takes effect at once. Use the result in a `with` statement, or call its `remove()`, to end
    it. A call that we cannot take still goes to PyTorch.
    """
    return Activation()


def _attend(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attn_mask: torch.Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> object:
    arguments = query, key, value, attn_mask, dropout_p, is_causal
    try:
        return scaled_dot_product_attention(*arguments, scale=scale, enable_gqa=enable_gqa)
    except HipdnnError:
        return call_composite(_OP, *arguments, scale=scale, enable_gqa=enable_gqa)
