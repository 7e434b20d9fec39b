"""The methods that add an op to a graph. An op's `options` are the fields of its attributes."""

from collections.abc import Sequence
from typing import Any

from hipdnn_py.builder import Builder
from hipdnn_py.ops.attention.attributes import SdpaAttributes, SdpaBackwardAttributes
from hipdnn_py.ops.attention.backward import SdpaBwdNode
from hipdnn_py.ops.attention.forward import SdpaFwdNode
from hipdnn_py.ops.base import merged
from hipdnn_py.ops.block_scale import (
    BlockScaleDequantizeAttributes,
    BlockScaleDequantizeNode,
    BlockScaleQuantizeAttributes,
    BlockScaleQuantizeNode,
)
from hipdnn_py.ops.convolution import (
    LEAST,
    ConvDgradAttributes,
    ConvFpropAttributes,
    ConvolutionDgradNode,
    ConvolutionFpropNode,
    ConvolutionWgradNode,
    ConvWgradAttributes,
    is_unset,
)
from hipdnn_py.ops.matmul import MatmulAttributes, MatmulNode
from hipdnn_py.ops.reduction import ReductionAttributes, ReductionNode
from hipdnn_py.ops.views import (
    ReshapeAttributes,
    ReshapeNode,
    SliceAttributes,
    SliceNode,
    TransposeAttributes,
    TransposeNode,
)
from hipdnn_py.tensor import TensorAttributes


class Ops(Builder):
    def sdpa(
        self,
        q: TensorAttributes,
        k: TensorAttributes,
        v: TensorAttributes,
        attributes: SdpaAttributes | None = None,
        **options: Any,
    ) -> tuple[TensorAttributes, TensorAttributes | None]:
        """Attention. Returns O, and the stats if `generate_stats` is set."""
        chosen = merged(SdpaAttributes, attributes, {"q": q, "k": k, "v": v, **options})
        outputs = {"o": "O", "stats": "STATS"} if chosen.generate_stats else {"o": "O"}
        o, *_ = self._add(SdpaFwdNode, chosen, outputs)
        return o, chosen.stats

    def sdpa_backward(
        self,
        q: TensorAttributes,
        k: TensorAttributes,
        v: TensorAttributes,
        o: TensorAttributes,
        do: TensorAttributes,
        stats: TensorAttributes,
        attributes: SdpaBackwardAttributes | None = None,
        **options: Any,
    ) -> tuple[TensorAttributes, TensorAttributes, TensorAttributes]:
        """Attention's gradients dQ, dK and dV."""
        inputs = {"q": q, "k": k, "v": v, "o": o, "do": do, "stats": stats}
        chosen = merged(SdpaBackwardAttributes, attributes, {**inputs, **options})
        dq, dk, dv = self._add(SdpaBwdNode, chosen, {"dq": "dQ", "dk": "dK", "dv": "dV"})
        return dq, dk, dv

    def matmul(
        self,
        a: TensorAttributes,
        b: TensorAttributes,
        attributes: MatmulAttributes | None = None,
        **options: Any,
    ) -> TensorAttributes:
        """`[..., M, K]` times `[..., K, N]`."""
        chosen = merged(MatmulAttributes, attributes, {"a": a, "b": b, **options})
        return self._add(MatmulNode, chosen, {"c": "C"})[0]

    def conv_fprop(
        self,
        x: TensorAttributes,
        w: TensorAttributes,
        attributes: ConvFpropAttributes | None = None,
        **options: Any,
    ) -> TensorAttributes:
        """Convolves `[N, C, image...]` with `[K, C / groups, taps...]`."""
        chosen = merged(ConvFpropAttributes, attributes, {"x": x, "w": w, **options})
        return self._add_convolution(ConvolutionFpropNode, chosen, "y")

    def conv_dgrad(
        self,
        dy: TensorAttributes,
        w: TensorAttributes,
        attributes: ConvDgradAttributes | None = None,
        **options: Any,
    ) -> TensorAttributes:
        """The image's gradient. Set its dims if there are strides or groups."""
        chosen = merged(ConvDgradAttributes, attributes, {"dy": dy, "w": w, **options})
        return self._add_convolution(ConvolutionDgradNode, chosen, "dx")

    def conv_wgrad(
        self,
        dy: TensorAttributes,
        x: TensorAttributes,
        attributes: ConvWgradAttributes | None = None,
        **options: Any,
    ) -> TensorAttributes:
        """The filters' gradient. Set its dims if there are strides or groups."""
        chosen = merged(ConvWgradAttributes, attributes, {"dy": dy, "x": x, **options})
        return self._add_convolution(ConvolutionWgradNode, chosen, "dw")

    def reduction(
        self,
        x: TensorAttributes,
        y: TensorAttributes | ReductionAttributes | None = None,
        attributes: ReductionAttributes | None = None,
        **options: Any,
    ) -> TensorAttributes:
        """Reduces the axes on which the result has size 1. Set its dims, here or afterwards."""
        if isinstance(y, ReductionAttributes):
            y, attributes = None, y
        chosen = merged(ReductionAttributes, attributes, {"x": x, **options})
        chosen.y = chosen.y if y is None else y
        return self._add(ReductionNode, chosen, {"y": "Y"})[0]

    def block_scale_quantize(
        self,
        x: TensorAttributes,
        attributes: BlockScaleQuantizeAttributes | None = None,
        **options: Any,
    ) -> tuple[TensorAttributes, TensorAttributes]:
        """The narrow values and their scales: MXFP8, unless you set their types."""
        chosen = merged(BlockScaleQuantizeAttributes, attributes, {"x": x, **options})
        y, scale = self._add(BlockScaleQuantizeNode, chosen, {"y": "Y", "scale": "Scale"})
        return y, scale

    def block_scale_dequantize(
        self,
        x: TensorAttributes,
        scale: TensorAttributes,
        attributes: BlockScaleDequantizeAttributes | None = None,
        **options: Any,
    ) -> TensorAttributes:
        """Each element times its block's scale."""
        inputs = {"x": x, "scale": scale}
        chosen = merged(BlockScaleDequantizeAttributes, attributes, inputs | options)
        return self._add(BlockScaleDequantizeNode, chosen, {"y": "Y"})[0]

    def reshape(
        self, x: TensorAttributes, dim: Sequence[int] | ReshapeAttributes = (), **options: Any
    ) -> TensorAttributes:
        """The same elements in the same row-major order, under other dims."""
        return self._add_view(ReshapeNode, ReshapeAttributes, x, "dim", dim, options)

    def transpose(
        self, x: TensorAttributes, permutation: Sequence[int] | TransposeAttributes, **options: Any
    ) -> TensorAttributes:
        """Axis i of the result is axis `permutation[i]` of x."""
        kinds = TransposeNode, TransposeAttributes
        return self._add_view(*kinds, x, "permutation", permutation, options)

    def slice(
        self, x: TensorAttributes, slices: Sequence[Any] | SliceAttributes, **options: Any
    ) -> TensorAttributes:
        """One Python slice for each of the first axes."""
        return self._add_view(SliceNode, SliceAttributes, x, "slices", slices, options)

    def _add_convolution(self, node: Any, attributes: Any, port: str) -> TensorAttributes:
        for option, default in LEAST.items():
            if is_unset(getattr(attributes, option)) and not self.strict_hipdnn:
                setattr(attributes, option, default)
        return self._add(node, attributes, {port: port.upper()})[0]

    def _add_view(
        self, node: Any, kind: Any, x: TensorAttributes, field: str, value: Any, options: Any
    ) -> TensorAttributes:
        attributes, stated = (value, {}) if isinstance(value, kind) else (None, {field: value})
        return self._add(node, merged(kind, attributes, {"x": x} | stated | options), {"y": "Y"})[0]
