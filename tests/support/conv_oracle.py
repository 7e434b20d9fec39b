"""The three convolutions by PyTorch, and its autograd."""

import torch
import torch.nn.functional as F

from hipdnn_py import ConvolutionMode


def _fprop(x, w, options):
    rank = x.dim() - 2
    pre, post = (
        options.get(f"{side}_padding", options.get("padding", 0)) for side in ("pre", "post")
    )
    pre, post = ([amount] * rank if isinstance(amount, int) else amount for amount in (pre, post))
    if options.get("convolution_mode") is ConvolutionMode.CONVOLUTION:
        w = w.flip(list(range(2, w.dim())))
    padded = F.pad(
        x, [amount for pair in zip(pre[::-1], post[::-1], strict=True) for amount in pair]
    )
    steps = {name: options.get(name, 1) for name in ("stride", "dilation")}
    return getattr(F, f"conv{rank}d")(padded, w, groups=x.shape[1] // w.shape[1], **steps)


@torch.backends.cudnn.flags(enabled=False)
def convolve(direction, dims, options, a, b):
    """Without cuDNN, whose transforms could spread an infinity or add an error."""
    if direction == "fprop":
        return _fprop(a, b, options)
    unknown = a.new_zeros(dims, requires_grad=True)
    y = _fprop(unknown, b, options) if direction == "dgrad" else _fprop(b, unknown, options)
    return torch.autograd.grad(y, unknown, a)[0]


def channels_last(rank):
    return [0, *range(2, rank), 1]


def dims_of(direction, x, w, options):
    """Of both operands and the result."""
    operands = (torch.empty(dims, device="meta") for dims in (x, w))
    y = list(convolve("fprop", None, options, *operands).shape)
    return {"fprop": (x, w, y), "dgrad": (y, w, x), "wgrad": (y, x, w)}[direction]
