"""From a padded batch to packed sequences, and back."""

import torch
from torch.nn import functional


def index_first_axis(values: torch.Tensor, indices: torch.Tensor) -> torch.Tensor:
    """The rows at these indices."""
    return values[indices]


def index_put_first_axis(values: torch.Tensor, indices: torch.Tensor, rows: int) -> torch.Tensor:
    """So many rows of zeros, with the values at these indices."""
    return values.new_zeros(rows, *values.shape[1:]).index_put((indices,), values)


def _starts_and_longest(lengths: torch.Tensor) -> tuple[torch.Tensor, int]:
    return functional.pad(lengths.cumsum(0, dtype=torch.int32), (1, 0)), int(lengths.max())


def unpad_input(
    hidden_states: torch.Tensor,
    attention_mask: torch.Tensor,
    unused_mask: torch.Tensor | None = None,
) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor, int, torch.Tensor]:
    """Returns the tokens, their indices, `cu_seqlens`, the longest length, and the used lengths.

    Args:
        hidden_states: `[batch, length, ...]`.
        attention_mask: `[batch, length]`, with 1 for a real token.
        unused_mask: The same for tokens that keep their room, but are not used.
    """
    is_kept = attention_mask if unused_mask is None else attention_mask + unused_mask
    indices = is_kept.flatten().nonzero().flatten()
    starts, longest = _starts_and_longest(is_kept.sum(-1))
    used = attention_mask.sum(-1, dtype=torch.int32)
    return hidden_states.flatten(0, 1)[indices], indices, starts, longest, used


def unpad_input_for_concatenated_sequences(
    hidden_states: torch.Tensor, attention_mask_in_length: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor, int]:
    """Returns the tokens, their indices, `cu_seqlens` and the longest length.

    Args:
        hidden_states: `[batch, length, ...]`, where each row holds several sequences.
        attention_mask_in_length: `[batch, length]`: each row's lengths, and then zeros.
    """
    lengths = attention_mask_in_length
    is_kept = torch.arange(lengths.shape[1], device=lengths.device) < lengths.sum(1, keepdim=True)
    indices = is_kept.flatten().nonzero().flatten()
    return hidden_states.flatten(0, 1)[indices], indices, *_starts_and_longest(lengths[lengths > 0])


def pad_input(
    hidden_states: torch.Tensor, indices: torch.Tensor, batch: int, seqlen: int
) -> torch.Tensor:
    """Undoes `unpad_input`, with zeros for the padding."""
    padded = index_put_first_axis(hidden_states, indices, batch * seqlen)
    return torch.unflatten(padded, 0, (batch, seqlen))
