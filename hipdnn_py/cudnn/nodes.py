"""A call of an op as a script sees it, under cuDNN's names for its ports."""

import enum
from collections.abc import Mapping, Sequence

import attrs

from hipdnn_py.cudnn.tensors import tensor
from hipdnn_py.ir import layout
from hipdnn_py.ops.methods import POINTWISE_METHODS

OutDims = Sequence[int] | Mapping[str, Sequence[int]] | None

NodeType = enum.Enum(
    "NodeType",
    """
    ADALAYERNORM ADALAYERNORM_BWD BATCHNORM BATCHNORM_BWD BATCHNORM_INFERENCE BLOCK_SCALE_DEQUANTIZE
    BLOCK_SCALE_QUANTIZE CONCATENATE CONV_DGRAD CONV_FPROP CONV_WGRAD GENSTATS INSTANCENORM
    INSTANCENORM_BWD LAYERNORM LAYERNORM_BWD MATMUL MOE_GROUPED_MATMUL MOE_GROUPED_MATMUL_BWD
    POINTWISE REDUCTION RESHAPE RMSNORM RMSNORM_BWD ROPE ROPE_BWD SDPA SDPA_BWD SDPA_FP8
    SDPA_FP8_BWD SLICE TRANSPOSE
    """,
    module=__name__,
)
NodeType.__doc__ = "The kinds of `Node`, with cuDNN's names."

# The ports of results, where they are not the suffixes of the results' names.
_PORTS = {
    "MEAN": "mean",
    "INV_VARIANCE": "inv_var",
    "NEXT_RUNNING_MEAN": "next_running_mean",
    "NEXT_RUNNING_VAR": "next_running_var",
    **dict.fromkeys(("DSCALE", "Dscale"), "DScale"),
    **dict.fromkeys(("DBIAS", "Dbias"), "DBias"),
    **{f"Amax_d{letter}": f"amax_d{letter}" for letter in "QKVP"},
    "DWeight": "dweight",
    "Output": "OUT_0",
}
_OUTPUT_ARGUMENTS = ("dBias", "dSink_token", "rng_dump", "score_max", "score_sum_exp")


@attrs.define(eq=False)
class Node:
    """An op of a `pygraph`. It only describes the call, so editing it changes nothing.

    Attributes:
        node_type: Its kind.
        inputs: The tensors that it reads, by port.
        outputs: The tensors that it writes, by port.
        params: The other arguments that it was given.
        name: Its name.
    """

    node_type: NodeType
    inputs: dict[str, tensor]
    outputs: dict[str, tensor]
    params: dict[str, object]
    name: str = ""
    _out_dims: OutDims = attrs.field(default=None, repr=False)

    @classmethod
    def of(cls, method: str, arguments: Mapping[str, object], out_dims: OutDims) -> "Node":
        tensors: dict[str, tensor] = {}
        params: dict[str, object] = {}
        for key, value in arguments.items():
            members = enumerate(value if isinstance(value, list | tuple) else ())
            if isinstance(value, tensor):
                tensors[key] = value
            elif listed := {f"{key}_{at}": one for at, one in members if isinstance(one, tensor)}:
                tensors |= listed
            elif value is not None and key not in ("name", "compute_data_type"):
                params[key] = value
        if method in POINTWISE_METHODS:
            inputs = {f"IN_{at}": one for at, one in enumerate(tensors.values())}
            return cls(NodeType["POINTWISE"], inputs, {}, {"mode": method, **params}, "", out_dims)
        outputs = {key: tensors.pop(key) for key in _OUTPUT_ARGUMENTS if key in tensors}
        kind = method.replace("scaled_dot_product_flash_attention", "sdpa")
        node_type = NodeType[kind.replace("_backward", "_bwd").upper()]
        return cls(node_type, tensors, outputs, params, "", out_dims)

    def add_results(self, by_suffix: Mapping[str, tensor | None]) -> None:
        """Gives them the call's `out_dims`."""
        results = {_PORTS.get(suffix, suffix): one for suffix, one in by_suffix.items() if one}
        self.outputs |= results
        first, stated = next(iter(results)), self._out_dims or {}
        for port, dims in (stated if isinstance(stated, Mapping) else {first: stated}).items():
            port = first if port == "OUT_0" else port
            if port not in results:
                raise ValueError(f"out_dims names {port!r}; the results are {list(results)}")
            results[port].set_dim(dims).set_stride(layout.row_major(dims))  # type: ignore[attr-defined]
