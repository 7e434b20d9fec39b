"""The signature and the tiling of a convolution kernel."""

import attrs

from hipdnn_py.ir.problems import Convolution
from hipdnn_py.ir.values import TensorSpec
from hipdnn_triton.gemm.signatures import GemmSignature, GemmTiling, gemm_signature, main_tensor


@attrs.frozen(kw_only=True)
class ConvSignature(GemmSignature):
    direction: str
    spatial_dims: int
    # For both operands and the result: l if channels are last, f if they are first, and else s.
    layouts: str

    @property
    def identifier(self) -> str:
        return f"conv{self.spatial_dims}d_{self.direction}_{self._identifier(self.layouts)}"


def conv_signature(problem: Convolution, split_k: int) -> ConvSignature:
    chains = (problem.a, problem.b, problem.epilogue)
    return ConvSignature(
        **attrs.asdict(gemm_signature(problem, split_k), recurse=False),
        direction=problem.window.direction.value,
        spatial_dims=len(problem.window.axes),
        layouts="".join(_layout(main_tensor(chain)) for chain in chains),
    )


def _layout(tensor: TensorSpec) -> str:
    strides = tensor.effective_strides
    if strides[1] == 1 or tensor.dims[1] == 1:
        return "l"
    return "f" if 1 in strides[2:] else "s"


@attrs.frozen(kw_only=True)
class ConvTiling(GemmTiling):
    specialization: str = "Default"  # What the kernel takes for granted, as in "Filter3x3".
    groups_merged: int = 1  # How many groups share one tile.

    @property
    def identifier(self) -> str:
        merged = f"_merge{self.groups_merged}" if self.groups_merged > 1 else ""
        return f"{self.specialization}{merged}_{super().identifier}"


def conv_tiling(
    tiling: GemmTiling, *, specialization: str = "Default", groups_merged: int = 1
) -> ConvTiling:
    fields = attrs.asdict(tiling, recurse=False)
    return ConvTiling(**fields, specialization=specialization, groups_merged=groups_merged)


def gemm_tiling(tiling: ConvTiling) -> GemmTiling:
    return GemmTiling(**{name: getattr(tiling, name) for name in attrs.fields_dict(GemmTiling)})
