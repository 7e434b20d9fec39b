"""Run each family of kernels on this GPU and Triton, and compare it with the reference."""

import argparse
import sys
import time
import warnings
from collections.abc import Iterable

import torch

from hipdnn_py import Graph, ReductionMode, Tensor
from hipdnn_py.errors import HipdnnError, require

# Relative, in the Frobenius norm. Right float16 results are below a tenth of this.
_MAX_ERROR = 5e-3


class _Trial:
    def __init__(self, device: str) -> None:
        self.device, self.graph = device, Graph(io_data_type=torch.float16)
        self._generator = torch.Generator().manual_seed(0)
        self._pack: dict[Tensor, torch.Tensor] = {}

    def given(self, values: torch.Tensor) -> Tensor:
        buffer = values.to(self.device)
        self._pack[tensor := self.graph.tensor_like(buffer)] = buffer
        return tensor

    def normal(
        self, *dims: int, dense_axis: int = -1, dtype: torch.dtype = torch.float16
    ) -> Tensor:
        values = torch.randn(dims, generator=self._generator).to(dtype)
        return self.given(values.movedim(dense_axis, -1).contiguous().movedim(-1, dense_axis))

    def error(self, outputs: Iterable[Tensor]) -> float:
        """The largest among the outputs."""
        outputs = [output.set_output(True) for output in outputs]
        results = []
        for backend in ("reference", "triton"):
            self.graph.build(self.device, backend)
            found = self.graph.execute(self._pack)
            results.append([found[output].double() for output in outputs])
        pairs = zip(*results, strict=True)
        errors = [(ours - exact).norm() / exact.norm() for exact, ours in pairs]
        return float(torch.stack(errors).max())


def _attention(trial: _Trial) -> Iterable[Tensor]:
    q, k, v, do = (trial.normal(1, heads, 200, 64) for heads in (2, 1, 1, 2))
    o, stats = trial.graph.sdpa(q, k, v, causal_mask=True, generate_stats=True)
    return [o, *trial.graph.sdpa_backward(q, k, v, o, do, stats, causal_mask=True)]


def _float32_attention(trial: _Trial) -> Iterable[Tensor]:
    q, k, v = (trial.normal(1, 2, 90, 24, dtype=torch.float32) for _ in "qkv")
    return [trial.graph.sdpa(q, k, v, bias=trial.normal(1, 1, 90, 90))[0]]


def _paged_decode(trial: _Trial) -> Iterable[Tensor]:
    def integers(values: Iterable[int]) -> Tensor:
        return trial.given(torch.tensor([*values], dtype=torch.int32).view(2, 1, -1, 1))

    q, k, v = trial.normal(2, 4, 1, 64), trial.normal(40, 1, 16, 64), trial.normal(40, 1, 16, 64)
    table = integers(reversed(range(40)))
    o, _ = trial.graph.sdpa(
        q,
        k,
        v,
        page_table_k=table,
        page_table_v=table,
        seq_len_q=integers([1, 1]),
        seq_len_kv=integers([300, 77]),
    )
    return [o]


def _matmul(trial: _Trial) -> Iterable[Tensor]:
    product = trial.graph.matmul(trial.normal(300, 128), trial.normal(128, 256, dense_axis=0))
    return [trial.graph.gelu(trial.graph.bias(product, trial.normal(256)))]


def _convolution(trial: _Trial) -> Iterable[Tensor]:
    x, dy = (trial.normal(2, 64, 9, 9, dense_axis=1) for _ in range(2))
    y = trial.graph.conv_fprop(x, trial.normal(64, 64, 3, 3, dense_axis=1), padding=1)
    return [trial.graph.relu(y), trial.graph.conv_wgrad(dy, x, padding=1)]


def _reduction(trial: _Trial) -> Iterable[Tensor]:
    values = trial.graph.tanh(trial.normal(70, 900))
    return [trial.graph.reduction(values, mode=ReductionMode.NORM2).set_dim([70, 1])]


def _norm(trial: _Trial) -> Iterable[Tensor]:
    x, scale = trial.normal(70, 200), trial.normal(200)
    y, _, _ = trial.graph.layernorm(x, scale)
    return [y, *trial.graph.gradients(y, [x, scale], trial.normal(70, 200))]


def _block_scaling(trial: _Trial) -> Iterable[Tensor]:
    narrow = trial.graph.block_scale_quantize(trial.normal(64, 128), block_size=32)
    return [trial.graph.block_scale_dequantize(*narrow, block_size=32)]


_CHECKS = {
    "attention, both passes": _attention,
    "attention in float32": _float32_attention,
    "paged decode": _paged_decode,
    "matmul, bias and GELU": _matmul,
    "convolution": _convolution,
    "pointwise and reduction": _reduction,
    "layer norm, both passes": _norm,
    "block scaling": _block_scaling,
}


def run(arguments: argparse.Namespace) -> None:
    device, failures = "cuda" if torch.cuda.is_available() else "cpu", 0
    for name, declare in _CHECKS.items():
        trial, start = _Trial(device), time.perf_counter()
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("error", ".* gives way to the slower ", RuntimeWarning)
                error = trial.error(declare(trial))
            require(error < _MAX_ERROR, f"it differs from the reference by {error:.2g}")
        except (HipdnnError, RuntimeWarning) as failure:
            failures += 1
            print(f"FAILED  {name}: {failure}", flush=True)
            continue
        engines = ", ".join(dict.fromkeys(c.engine_name for c in trial.graph.plan.choices))
        seconds = time.perf_counter() - start
        print(f"ok      {name}: error {error:.1g}, {seconds:.0f} s, {engines}", flush=True)
    if failures:
        sys.exit(f"{failures} of {len(_CHECKS)} checks failed.")
