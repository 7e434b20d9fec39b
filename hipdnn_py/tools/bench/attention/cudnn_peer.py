"""A workload through NVIDIA's graph API, which has options that PyTorch does not pass on."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import torch

from hipdnn_py.tools.bench.attention.workloads import Inputs, Pass, Workload
from hipdnn_py.tools.bench.graphs import CudnnGraph

if TYPE_CHECKING:
    import cudnn


def cudnn_graph_pass(workload: Workload, inputs: Inputs, backward: bool) -> Pass | None:
    if workload.soft_cap:  # cuDNN takes no score modifier beside a mask.
        return None
    if workload.dtype == "float32":  # Its attention is for types of 16 bits or fewer.
        return None
    q, k, v, do, bias = inputs
    stats = torch.empty_like(q[..., :1], dtype=torch.float32)
    if not workload.packed:
        stats = stats.contiguous()
    forward = _Attention(workload, bias).built("sdpa", [q, k, v], [do, stats], generate_stats=True)
    if not backward:
        return lambda: forward()[:1]
    o, stats = forward()
    totals = {f"max_total_seq_len_{side}": workload.length for side in ("q", "kv")}
    return _Attention(workload, bias).built(
        "sdpa_backward", [q, k, v, o, do, stats], [q, k, v], **(totals if workload.packed else {})
    )


class _Attention(CudnnGraph):
    def __init__(self, workload: Workload, bias: torch.Tensor | None) -> None:
        super().__init__("HALF" if workload.dtype == "float16" else "BFLOAT16")
        self._workload = workload
        self._options = {
            "attn_scale": workload.head_dim**-0.5,
            "diagonal_band_left_bound": workload.window,
            "diagonal_band_right_bound": 0 if workload.causal else None,
            "use_alibi_mask": workload.alibi,
            "bias": None if bias is None else self.input(bias),
        }
        if workload.dropout:
            self._options["dropout"] = (workload.dropout, self._vector([1]), self._vector([0]))
        if workload.packed:
            self._options["use_padding_mask"] = True
            for port in ("seq_len_q", "seq_len_kv"):
                self._options[port] = self._vector(workload.packed, torch.int32)

    def built(
        self, op: str, inputs: list[torch.Tensor], results_like: list[torch.Tensor], **options: int
    ) -> Pass:
        tensors = [self._described(self.input(buffer), buffer) for buffer in inputs]
        results = getattr(self.graph, op)(*tensors, **self._options, **options)
        for result, like in zip(results, results_like, strict=True):
            self._described(result.set_output(True), like)
        self.build()

        def run() -> list[torch.Tensor]:
            buffers = [torch.empty_like(like) for like in results_like]
            self.execute(dict(zip(results, buffers, strict=True)), self.new_workspace())
            return buffers

        return run

    def _vector(self, values: Sequence[int], dtype: torch.dtype = torch.int64) -> "cudnn.tensor":
        return self.input(torch.tensor(values, dtype=dtype, device="cuda").view(-1, 1, 1, 1))

    def _described(self, tensor: "cudnn.tensor", buffer: torch.Tensor) -> "cudnn.tensor":
        """Packed sequences become a ragged batch."""
        dims, strides = list(buffer.shape), list(buffer.stride())
        if lengths := self._workload.packed:
            dims[0], dims[2], strides[0] = len(lengths), max(lengths), max(lengths) * strides[2]
            offsets = [start * strides[2] for start in self._workload.starts]
            tensor.set_ragged_offset(self._vector(offsets))
        return tensor.set_dim(dims).set_stride(strides).set_data_type(buffer.dtype)
