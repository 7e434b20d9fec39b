"""What the forward and backward attention nodes share."""

import abc
from typing import Any, TypeVar

import torch

from hipdnn_py import layout
from hipdnn_py.dtypes import DataType
from hipdnn_py.errors import require
from hipdnn_py.graph_attributes import GraphAttributes
from hipdnn_py.nodes.base import Node, Output
from hipdnn_py.nodes.sdpa import rules
from hipdnn_py.nodes.sdpa.attributes import CommonSdpaAttributes, DiagonalAlignment
from hipdnn_py.nodes.sdpa.problem import Band
from hipdnn_py.nodes.sdpa.rules import BATCH, HEAD_DIM, HEADS, LENGTH
from hipdnn_py.tensor import TensorAttributes, TensorSpec

A = TypeVar("A", bound=CommonSdpaAttributes)


class SdpaNode(Node[A]):
    _implemented_fields = frozenset(
        {
            *("q", "k", "v", "o", "stats", "attn_scale", "attn_scale_value", "window"),
            *("causal_mask", "causal_mask_bottom_right", "diagonal_alignment"),
            *("diagonal_band_left_bound", "diagonal_band_right_bound"),
        }
    )

    def __init__(self, attributes: A, graph_attributes: GraphAttributes) -> None:
        super().__init__(attributes, graph_attributes)
        # A scale modelled on host memory is a host scalar, whichever device the graph runs on.
        scale = self._ports().get("attn_scale")
        if scale is not None and scale._device == torch.device("cpu"):
            scale.is_pass_by_value = True

    @abc.abstractmethod
    def _implied_dims(self) -> dict[str, list[int]]:
        """The dims that Q, K and V imply for the node's other ports."""

    def _qkv(self) -> tuple[TensorAttributes, TensorAttributes, TensorAttributes]:
        ports = self._ports()
        for port in "qkv":
            rules.check_rank(port, ports[port])
        return ports["q"], ports["k"], ports["v"]

    def _check_qkv(self, *, paged_k: bool = False, paged_v: bool = False) -> None:
        q, k, v = self._qkv()
        if not paged_k:
            rules.check_axis_matches(BATCH, "k", k, "q", q)
        if not paged_v:
            rules.check_axis_matches(BATCH, "v", v, "q", q)
        rules.check_axis_matches(HEAD_DIM, "k", k, "q", q)
        if not (paged_k or paged_v):
            rules.check_axis_matches(LENGTH, "v", v, "k", k)
        rules.check_heads_divide("k", k, q.dim[HEADS])
        rules.check_heads_divide("v", v, q.dim[HEADS])

    def _check_ports(self, keys: int) -> None:
        """Everything beside Q, K and V, for scores with `keys` columns."""
        attributes, ports = self.attributes, self._ports()
        batch, heads, queries, _ = ports["q"].dim
        score_dims = [batch, heads, queries, keys]
        for port, dims in self._implied_dims().items():
            rules.check_dims_if_known(port, ports.get(port), dims)
        if attributes.bias is not None:
            rules.check_bias(attributes.bias, score_dims)
        if attributes.dropout_mask is not None:
            rules.check_dropout_mask(attributes.dropout_mask, score_dims)
        if attributes.padding_mask:
            rules.check_lengths_present(attributes, "padding_mask")
        for port in ("seq_len_q", "seq_len_kv"):
            if port in ports:
                rules.check_shape(port, ports[port], [batch, 1, 1, 1], DataType.INT32)
        rules.check_scale(attributes)
        for port in ("q", "k", "v", "o", "do", "stats"):
            require(
                port not in ports or not ports[port].is_pass_by_value,
                f"{port} is pass-by-value; it must be a buffer",
            )

    def _infer(self) -> None:
        outputs = self._ports(Output)
        for port, dims in self._implied_dims().items():
            if (tensor := outputs.get(port)) is not None:
                tensor.set_dim(tensor.dim or dims)
                tensor.set_stride(tensor.stride or layout.row_major(tensor.dim))
        stats = self._ports().get("stats")
        if stats is not None and stats.data_type is DataType.NOT_SET:
            stats.set_data_type(DataType.FLOAT)

    def _common_problem_fields(self) -> dict[str, Any]:
        return {
            **{port: self._spec(port) for port in "qkvo"},
            "scale": self._scale(),
            "band": self._band(),
            "compute_type": self.attributes.compute_data_type,
        }

    def _scale(self) -> float | TensorSpec:
        if self.attributes.attn_scale is not None:
            scale = self._spec("attn_scale")
            return scale if scale.constant is None else float(scale.constant)
        value = self.attributes.attn_scale_value
        return float(self._spec("q").dims[HEAD_DIM] ** -0.5 if value is None else value)

    def _band(self) -> Band:
        """The keys that every one of the node's masks leaves visible."""
        attributes = self.attributes
        window_left, window_right = attributes.window or (None, None)
        keys_kept = attributes.diagonal_band_left_bound
        causal = attributes.causal_mask or attributes.causal_mask_bottom_right
        left = _tightest(window_left, None if keys_kept is None else keys_kept - 1)
        right = _tightest(window_right, attributes.diagonal_band_right_bound, 0 if causal else None)
        # A wider bound hides nothing more, and could overflow an index.
        widest = self._spec("q").dims[LENGTH] + self._spec("k").dims[LENGTH]
        return Band(
            left=left and min(left, widest),
            right=right and min(right, widest),
            bottom_right=attributes.causal_mask_bottom_right
            or attributes.diagonal_alignment is DiagonalAlignment.BOTTOM_RIGHT,
        )


def _tightest(*bounds: int | None) -> int | None:
    """The smallest bound, where None and negative numbers stand for no bound."""
    stated = [int(bound) for bound in bounds if bound is not None and bound >= 0]
    return min(stated, default=None)
