"""Test tensors in the forms that users hold them in. Whatever is not data is NaN."""

import itertools

import attrs
import torch

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def randn(*dims, dtype=torch.bfloat16):
    return torch.randn(*dims).to(DEVICE, dtype)


def integers(values, dtype=torch.int32):
    return torch.tensor(values, dtype=dtype, device=DEVICE).view(-1, 1, 1, 1)


def laid_out(values, layout):
    """A copy of a [B, H, S, D] tensor. "padded" is a slice of a larger buffer full of NaN."""
    if layout == "padded":
        batch, heads, length, head_dim = values.shape
        wider = values.new_full((batch, heads + 1, length + 3, head_dim // 8 * 8 + 16), torch.nan)
        return wider[:, 1:, 1:-2, 8 : 8 + head_dim].copy_(values)
    order = ["bhsd".index(axis) for axis in layout]
    copy = torch.empty_permuted(values.shape, order, dtype=values.dtype, device=values.device)
    return copy.copy_(values)


@attrs.frozen
class Ragged:
    """A buffer of [1, H, tokens, D], declared as a batch of `dims` with an offset for each."""

    buffer: torch.Tensor
    dims: tuple[int, ...]
    offsets: torch.Tensor


@attrs.frozen
class Sequences:
    """The queries or the keys of a batch.

    `form` is "batch" (a slot of the longest's size for each), "packed" (one token axis and its
    prefix sums) or "ragged" (one token axis and each tensor's offsets).
    """

    form: str
    lengths: tuple[int, ...] = attrs.field(converter=tuple)
    slots: tuple[int, ...] | None = None
    spare: int = 0

    @property
    def longest(self):
        return max(*self.lengths, 1)

    @property
    def starts(self):
        return [0, *itertools.accumulate(self.slots or self.lengths)]

    def options(self, side):
        options = {f"cu_seq_len_{side}": integers(self.starts)} if self.form == "packed" else {}
        if self.form != "packed" or self.slots:
            options[f"seq_len_{side}"] = integers(self.lengths)
        return options

    def store(self, batch, layout):
        """From [B, H, longest, D], of which only the sequences' own rows are taken."""
        dims = list(batch.shape)
        if self.form != "batch":
            dims[0], dims[2] = 1, max(self.starts[-1] + self.spare, 1)
        buffer = laid_out(
            batch.new_full(dims, torch.nan), "bshd" if self.form == "ragged" else layout
        )
        for rows, sequence in zip(self.rows_of(buffer), batch, strict=True):
            rows.copy_(sequence[:, : rows.shape[1]])
        if self.form != "ragged":
            return buffer
        offsets = integers([start * buffer.stride(2) for start in self.starts], torch.int64)
        return Ragged(buffer, tuple(batch.shape), offsets)

    def load(self, stored, padding):
        """The inverse of `store`. Checks that all other rows hold `padding`."""
        buffer = (stored.buffer if isinstance(stored, Ragged) else stored).clone()
        _, heads, _, columns = buffer.shape
        batch = buffer.new_full((len(self.lengths), heads, self.longest, columns), padding)
        for rows, sequence in zip(self.rows_of(buffer), batch, strict=True):
            sequence[:, : rows.shape[1]] = rows
            rows.fill_(padding)
        assert (buffer == padding).all(), f"rows outside the sequences are not {padding}"
        return batch

    def rows_of(self, buffer):
        for index, (start, length) in enumerate(zip(self.starts, self.lengths, strict=False)):
            if self.form == "batch":
                yield buffer[index, :, :length]
            else:
                yield buffer[0, :, start : start + length]
