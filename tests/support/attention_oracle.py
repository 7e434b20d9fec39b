"""Unfused attention in plain PyTorch, sharing no code with the product."""

import torch


def past_diagonal(queries, keys, query_lengths, key_lengths, bottom_right):
    """For each sequence, query and key, how far the key lies past the query's diagonal."""
    diagonal = (key_lengths - query_lengths) * bottom_right
    return torch.arange(keys) - torch.arange(queries)[:, None] - diagonal.view(-1, 1, 1, 1)


def standard_slopes(heads):
    """ALiBi's: a geometric series, filled up from every other term of the next finer one."""
    power = 2 ** (heads.bit_length() - 1)
    coarse, fine = ([2 ** (-8 * h / n) for h in range(1, n + 1)] for n in (power, 2 * power))
    return torch.tensor(coarse + fine[::2][: heads - power], dtype=torch.float64)


def attention(
    q, k, v, do, *, scale, visible, dtype=None, modify=None, bias=None, fixed_bias=None,
    sink=None, dropout_factor=None, dstats=None,
):  # fmt: skip
    """The results and the gradients by autograd, computed in `dtype` or else the inputs' types."""
    given = {"q": q, "k": k, "v": v, "bias": bias, "sink_token": sink}
    leaves = {
        name: tensor.detach().to(dtype or tensor.dtype).contiguous().requires_grad_()
        for name, tensor in given.items()
        if tensor is not None
    }
    q = leaves["q"]
    k, v = (leaves[n].repeat_interleave(q.shape[1] // given[n].shape[1], 1).to(q) for n in "kv")
    scores = q @ k.mT * scale
    if modify is not None:
        scores = modify(scores)
    for term in (leaves.get("bias"), fixed_bias):
        if term is not None:
            scores = scores + term.to(q)
    scores = scores.masked_fill(~visible, -torch.inf)
    if sink is not None:
        scores = torch.cat([scores, leaves["sink_token"].to(q).expand(*q.shape[:3], 1)], -1)
    is_empty = scores.isneginf().all(-1, keepdim=True)
    scores = scores.masked_fill(is_empty, 0)
    weights = scores.softmax(-1)[..., : k.shape[2]] * ~is_empty
    if dropout_factor is not None:
        weights = weights * dropout_factor.to(q)
    row_max = scores.amax(-1, keepdim=True)
    results = {
        "o": weights @ v,
        "stats": scores.logsumexp(-1, keepdim=True).masked_fill(is_empty, -torch.inf),
        "max": row_max.masked_fill(is_empty, -torch.inf),
        "sum_exp": (scores - row_max).exp().sum(-1, keepdim=True) * ~is_empty,
    }
    seeds = {"o": do} if dstats is None else {"o": do, "stats": dstats}
    gradients = torch.autograd.grad(
        [results[name] for name in seeds], [*leaves.values()], [t.to(q) for t in seeds.values()]
    )
    results |= {f"d{name}": gradient for name, gradient in zip(leaves, gradients, strict=True)}
    return {name: result.detach() for name, result in results.items()}


def assert_as_good_as_plain(name, found, plain, exact):
    """Within twice plain PyTorch's error, plus a floor: one rounding, and float32 noise."""
    infinite = exact.isinf()
    sizes = [
        (t.double() - base).masked_fill(infinite, 0).abs().max()
        for t, base in ((found, exact), (plain, exact), (exact, 0))
    ]
    wrong = (infinite & (found != exact)).sum()
    found_error, plain_error, size, wrong = torch.stack([*sizes, wrong]).tolist()
    assert not wrong, f"{name}: wrong infinities"
    floor = torch.finfo(found.dtype).eps / 2 * size + 1e-5 * max(size, 1)
    assert found_error <= 2 * plain_error + floor, (
        f"{name}: error {found_error:.3g}, plain PyTorch's {plain_error:.3g}, size {size:.3g}"
    )
