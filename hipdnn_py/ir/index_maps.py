"""Index maps: what a view does to the axes of its source."""

import attrs
import torch


@attrs.frozen
class Reshape:
    """Keeps the elements' row-major order."""

    dims: tuple[int, ...]

    def apply(self, x: torch.Tensor) -> torch.Tensor:
        return x.reshape(self.dims)

    def __str__(self) -> str:
        return "reshape"


@attrs.frozen
class Permute:
    """Axis i of the result is axis `order[i]` of the source."""

    order: tuple[int, ...]

    def apply(self, x: torch.Tensor) -> torch.Tensor:
        return x.permute(self.order)

    def __str__(self) -> str:
        return f"permute{list(self.order)}"


@attrs.frozen
class Slice:
    """The indices that are kept of each axis."""

    ranges: tuple[range, ...]

    def apply(self, x: torch.Tensor) -> torch.Tensor:
        return x[tuple(slice(kept.start, kept.stop, kept.step) for kept in self.ranges)]

    def __str__(self) -> str:
        return (
            f"slice[{', '.join(f'{kept.start}:{kept.stop}:{kept.step}' for kept in self.ranges)}]"
        )


IndexMap = Reshape | Permute | Slice


def viewed(
    index_map: IndexMap, dims: tuple[int, ...], strides: tuple[int, ...]
) -> torch.Tensor | None:
    """The view of a tensor with this layout, on the meta device. None if it takes a copy."""
    source = torch.empty_strided(dims, strides, device="meta")
    result = index_map.apply(source)
    return result if result.untyped_storage() is source.untyped_storage() else None


def dims_after(index_map: IndexMap, dims: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(index_map.apply(torch.empty(dims, device="meta")).shape)
