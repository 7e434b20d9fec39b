"""The parts of a convolution kernel's key."""

import attrs

from hipdnn_py.ir.problems import Convolution
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.ir.window import Direction, Window
from hipdnn_triton.matmul import keys as matmul


@attrs.frozen
class Signature(matmul.Products):
    direction: str
    spatial_dims: int
    # For both operands and the result: l if channels are last, f if they are first, and else s.
    layouts: str

    @property
    def identifier(self) -> str:
        return f"conv{self.spatial_dims}d_{self.direction}_{self._spelled(self.layouts)}"


def _layout(tensor: TensorSpec) -> str:
    strides = tensor.effective_strides
    if strides[1] == 1 or tensor.dims[1] == 1:
        return "l"
    return "f" if 1 in strides[2:] else "s"


def signature_of(problem: Convolution, split_k: int) -> Signature:
    tensors = map(matmul.main_tensor, (problem.a, problem.b, problem.epilogue))
    return Signature(
        **matmul.products_of(problem, split_k),
        direction=problem.window.direction.value,
        spatial_dims=len(problem.window.axes),
        layouts="".join(map(_layout, tensors)),
    )


@attrs.frozen
class Algorithm(matmul.Algorithm):
    specialization: str
    groups_merged: int

    @classmethod
    def of(cls, base: matmul.Algorithm, specialization: str, groups_merged: int = 1) -> "Algorithm":
        fields = attrs.asdict(base, recurse=False)
        return cls(**fields, specialization=specialization, groups_merged=groups_merged)

    @property
    def identifier(self) -> str:
        merged = f"_merge{self.groups_merged}" * (self.groups_merged > 1)
        return f"{self.specialization}{merged}_{super().identifier}"


def specialization_of(window: Window) -> str:
    """What the gathering kernel may take for granted. A strided dgrad's phases differ in taps."""
    if window.direction is Direction.DGRAD and any(axis.stride > 1 for axis in window.axes):
        return "Default"
    if all(axis.is_one_unpadded_tap for axis in window.axes):
        return "Filter1x1Pad0"
    return "Filter3x3" if all(axis.taps == 3 for axis in window.axes) else "Default"
