"""Unfused attention in plain PyTorch, sharing no code with the product."""

import torch


def visible_keys(queries, keys, left=None, right=None, bottom_right=False):
    diagonal = keys - queries if bottom_right else 0
    visible = torch.ones(queries, keys, dtype=torch.bool)
    if right is not None:
        visible = visible.tril(diagonal + right)
    if left is not None:
        visible = visible.triu(diagonal - left)
    return visible


def attention(q, k, v, do, scale, visible, dtype=None):
    """O, stats and the gradients by autograd, computed in `dtype` or else the inputs' types."""
    q, k, v = (t.detach().to(dtype or t.dtype).contiguous().requires_grad_() for t in (q, k, v))
    heads = q.shape[1]
    each_k, each_v = (t.repeat_interleave(heads // t.shape[1], 1).to(q.dtype) for t in (k, v))
    visible = visible.to(q.device)
    has_keys = visible.any(-1, keepdim=True)
    scores = (q @ each_k.mT * scale).masked_fill(~visible & has_keys, -torch.inf)
    o = (scores.softmax(-1) * has_keys) @ each_v
    stats = scores.logsumexp(-1, keepdim=True).masked_fill(~has_keys, -torch.inf)
    dq, dk, dv = torch.autograd.grad(o, (q, k, v), do.to(o.dtype))
    return {"o": o.detach(), "stats": stats.detach(), "dq": dq, "dk": dk, "dv": dv}


def assert_as_good_as_plain(name, found, plain, exact):
    """Within twice plain PyTorch's error, plus a floor: one rounding, and float32 noise."""
    infinite = exact.isinf()
    assert torch.equal(found[infinite].double(), exact[infinite]), f"{name}: wrong infinities"
    found_error, plain_error, size = (
        (t.double() - base).masked_fill(infinite, 0).abs().max().item()
        for t, base in ((found, exact), (plain, exact), (exact, 0))
    )
    floor = torch.finfo(found.dtype).eps / 2 * size + 1e-5 * max(size, 1)
    assert found_error <= 2 * plain_error + floor, (
        f"{name}: error {found_error:.3g}, plain PyTorch's {plain_error:.3g}, size {size:.3g}"
    )
