"""RoPE's angles for a longer context, by YaRN (Peng et al., 2023), in cuDNN's layout."""

import math

import torch

from hipdnn_py.cudnn.handles import current_device


def yarn_get_mscale(scaling_factor: float, mscale_factor: float = 1.0) -> float:
    """The factor of Q and of K that keeps attention as sharp over the longer context."""
    return 1 + 0.1 * mscale_factor * math.log(max(scaling_factor, 1))


def compute_yarn_inv_freq(
    head_dim: int,
    *,
    base: float = 10000.0,
    scaling_factor: float = 1.0,
    original_max_position: int = 4096,
    beta_fast: float = 32.0,
    beta_slow: float = 1.0,
    device: torch.device | str | None = None,
    dtype: torch.dtype = torch.float32,
) -> torch.Tensor:
    """The angle by which each pair turns from one position to the next.

    A pair that turned more than `beta_fast` times within the original context keeps its speed. One
    that turned less than `beta_slow` times is slowed by `scaling_factor`. The others lie between.
    """
    if head_dim % 2:
        raise ValueError(f"head_dim is {head_dim}; it must be even")

    def pair_that_turns(times: float) -> float:
        return head_dim / 2 * math.log(original_max_position / (math.tau * times), base)

    last_fast = max(math.floor(pair_that_turns(beta_fast)), 0)
    first_slow = min(math.ceil(pair_that_turns(beta_slow)), head_dim - 1)
    pairs = torch.arange(head_dim // 2, dtype=torch.float64, device="cpu")
    slowed_share = ((pairs - last_fast) / (first_slow - last_fast or 1e-3)).clamp(0, 1)
    speeds = base ** (-2 * pairs / head_dim) * (1 - slowed_share * (1 - 1 / max(scaling_factor, 1)))
    return speeds.to(device or current_device(), dtype)


def compute_yarn_freqs(
    max_seq_len: int,
    head_dim: int,
    *,
    mscale_factor: float = 1.0,
    mscale_all_dim_factor: float = 0.0,
    scaling_factor: float = 1.0,
    **options: object,
) -> tuple[torch.Tensor, float]:
    """The `freqs` and the `output_scale` of `rope`. `options` go to `compute_yarn_inv_freq`."""
    speeds = compute_yarn_inv_freq(head_dim, scaling_factor=scaling_factor, **options)  # type: ignore[arg-type]
    positions = torch.arange(max_seq_len, dtype=speeds.dtype, device=speeds.device)
    angles = torch.nn.functional.pad(positions[:, None] * speeds, (0, head_dim // 2))
    scales = [
        yarn_get_mscale(scaling_factor, one) for one in (mscale_factor, mscale_all_dim_factor)
    ]
    return angles[:, None, None], scales[0] / scales[1]
