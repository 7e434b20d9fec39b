"""Dropout's random bits, as docs/guides/attention.md defines them. A word is 32 bits in int64."""

import torch

_WORD = 0xFFFFFFFF


def _multiply(constant: int, word: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    product = constant * word  # Wraps, and so keeps all 64 bits.
    return product >> 32 & _WORD, product & _WORD


def random_bits(
    seed: torch.Tensor,
    offset: torch.Tensor,
    batch: torch.Tensor,
    head: torch.Tensor,
    query: torch.Tensor,
    key: torch.Tensor,
) -> torch.Tensor:
    """16 bits for each score. The arguments broadcast together."""
    # Philox-4x32-10 gives each head a stream.
    c0, c1, c2, c3 = offset & _WORD, offset >> 32 & _WORD, batch, head
    k0, k1 = seed & _WORD, seed >> 32 & _WORD
    for _ in range(10):
        (high0, low0), (high2, low2) = _multiply(0xD2511F53, c0), _multiply(0xCD9E8D57, c2)
        c0, c1, c2, c3 = high2 ^ c1 ^ k0, low2, high0 ^ c3 ^ k1, low0
        k0, k1 = k0 + 0x9E3779B9 & _WORD, k1 + 0xBB67AE85 & _WORD

    # Philox-2x32-7 gives 64 bits to four scores: those that differ only in bit 3 of their indices.
    first, second, round_key = (query & ~8) ^ c0, (key & ~8) ^ c1, c2
    for _ in range(7):
        high, low = _multiply(0xD256D193, first)
        first, second, round_key = high ^ round_key ^ second, low, round_key + 0x9E3779B9 & _WORD
    return torch.where(query & 8 == 0, first, second) >> 2 * (key & 8) & 0xFFFF
