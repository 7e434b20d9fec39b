"""Attention's forward pass as a server runs it: decode, paged caches and FP8."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any

import attrs
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from hipdnn_py import Graph, Tensor
from hipdnn_py.tools.bench.contest import MAX_ERROR, Row, Run, check_close, contest
from hipdnn_py.tools.bench.graphs import CudnnGraph, our_run

_HEAD_DIM, _LATENT_DIM, _LATENT_V_DIM = 128, 576, 512
_FP8 = torch.float8_e4m3fn
_FP8_RESULT_SCALE = 16.0  # On Hopper, cuDNN's result is FP8 too.
_FP8_ERROR = 5e-2  # Its weights have three bits.


@attrs.frozen
class Workload:
    batch: int
    heads: int
    kv_heads: int
    queries: int
    keys: int
    causal: bool = False
    page_size: int | None = None
    fp8: str = ""  # The ports that have it.
    is_latent: bool = False  # V is then the first columns of a wide K.

    @property
    def label(self) -> str:
        words = {
            f"B{self.batch} H{self.heads}/{self.kv_heads} S{self.queries}/{self.keys}": True,
            "causal": self.causal,
            "latent": self.is_latent,
            f"pages of {self.page_size}": self.page_size,
        }
        return " ".join(word for word, applies in words.items() if applies)


_DECODE = [Workload(64, 32, 8, 1, 4096), Workload(1, 32, 8, 1, 65536)]
SUITES = {
    "decode": _DECODE,
    "paged": [attrs.evolve(workload, page_size=16) for workload in _DECODE],
    "fp8": [
        Workload(16384 // length, 16, 16, length, length, causal, fp8="qkv")
        for length in (4096, 16384)
        for causal in (False, True)
    ],
    "fp8_cache": [attrs.evolve(workload, fp8="kv") for workload in _DECODE],
    "latent": [Workload(64, 16, 1, 1, 8192, is_latent=True)],
    "prefill": [Workload(4, 32, 8, 2048, 8192, True, size) for size in (16, 128)],
}


def _random_inputs(workload: Workload) -> dict[str, torch.Tensor]:
    """In bfloat16, with values that their own types hold exactly."""
    inputs = {}
    q_shape, kv_shape = (workload.heads, workload.queries), (workload.kv_heads, workload.keys)
    for port, shape in {"q": q_shape, "k": kv_shape, "v": kv_shape}.items():
        dims = workload.batch, *shape, _LATENT_DIM if workload.is_latent else _HEAD_DIM
        values = torch.randn(dims, dtype=torch.bfloat16, device="cuda")
        inputs[port] = values.to(_FP8).bfloat16() if port in workload.fp8 else values
    if workload.is_latent:
        inputs["v"] = inputs["k"][..., :_LATENT_V_DIM]
    return inputs


def _buffers(workload: Workload, inputs: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    """By the keywords that we and cuDNN share. Pages lie in random order."""
    buffers = {port: t.to(_FP8) if port in workload.fp8 else t for port, t in inputs.items()}
    device = inputs["q"].device
    buffers |= {f"descale_{p}": torch.ones(1, 1, 1, 1, device=device) for p in workload.fp8}
    if size := workload.page_size:
        order = torch.randperm(workload.batch * workload.keys // size, device=device)
        table = order.argsort().int().view(workload.batch, 1, -1, 1)
        for port in "kv":
            pages = torch.unflatten(buffers[port], 2, (-1, size)).transpose(1, 2).flatten(0, 1)
            buffers |= {port: pages[order].contiguous(), f"paged_attention_{port}_table": table}
        for side, length in ("q", workload.queries), ("kv", workload.keys):
            buffers[f"seq_len_{side}"] = table.new_full((workload.batch, 1, 1, 1), length)
    return buffers


def _ours(workload: Workload, inputs: dict[str, torch.Tensor], backend: str = "triton") -> Run:
    buffers = _buffers(workload, inputs)

    def declare(graph: Graph, *tensors: Tensor) -> Tensor:
        ports: dict[str, Any] = dict(zip(buffers, tensors, strict=True))
        o: Tensor = graph.sdpa(**ports, causal_mask_bottom_right=workload.causal)[0]
        return o

    return our_run(declare, *buffers.values(), backend=backend)


def _plain(workload: Workload, inputs: dict[str, torch.Tensor]) -> Run | None:
    """Our own kernels, on dense bfloat16."""
    plain = attrs.evolve(workload, page_size=None, fp8="")
    return None if plain == workload else _ours(plain, inputs)


def _cudnn(workload: Workload, inputs: dict[str, torch.Tensor]) -> Run | None:
    def attend() -> torch.Tensor:
        with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
            return torch.nn.functional.scaled_dot_product_attention(
                inputs["q"], inputs["k"], inputs["v"], enable_gqa=True
            )

    return None if workload.page_size or workload.fp8 or workload.is_latent else attend


def _cudnn_graph(workload: Workload, inputs: dict[str, torch.Tensor]) -> Run | None:
    if workload.fp8 == "kv" or workload.is_latent:
        return None
    buffers = _buffers(workload, inputs)
    if workload.fp8:
        scales = {"descale_s": 2.0**-8, "scale_s": 2.0**8, "scale_o": _FP8_RESULT_SCALE}
        buffers |= {port: scale * buffers["descale_q"] for port, scale in scales.items()}
    peer = CudnnGraph("FP8_E4M3" if workload.fp8 else "BFLOAT16")
    arguments = {port: peer.input(buffer) for port, buffer in buffers.items()}
    arguments |= {"attn_scale": _HEAD_DIM**-0.5, "generate_stats": False}
    if workload.fp8:
        o, _, *maxima = peer.graph.sdpa_fp8(**arguments, use_causal_mask=workload.causal)
        outputs = {maximum: torch.zeros_like(buffers["descale_q"]) for maximum in maxima}
    else:
        arguments["use_padding_mask"] = bool(workload.page_size)
        o, _ = peer.graph.sdpa(**arguments, use_causal_mask_bottom_right=workload.causal)
        outputs = {}
    outputs[o] = result = torch.empty_like(buffers["q"])
    for output, buffer in outputs.items():
        output.set_output(True).set_dim(buffer.shape).set_stride(buffer.stride())
        output.set_data_type(buffer.dtype)
    peer.build()
    workspace = peer.new_workspace()

    def run() -> torch.Tensor:
        peer.execute(outputs, workspace)
        return result

    return run


PEERS = {"cudnn": _cudnn, "cudnn_graph": _cudnn_graph, "dense_bf16": _plain}


def measure(suite: str, workload: Workload, peers: Sequence[str]) -> Iterator[Row]:
    inputs = _random_inputs(workload)
    group = workload.heads // workload.kv_heads
    sample = {port: t[-1:, -(group if port == "q" else 1) :] for port, t in inputs.items()}
    expected = _ours(attrs.evolve(workload, page_size=None, fp8=""), sample, "reference")()

    def check(who: str, found: torch.Tensor) -> None:
        found = found[-1:, -group:].float() / (_FP8_RESULT_SCALE if found.dtype is _FP8 else 1)
        check_close(found, expected, who, _FP8_ERROR if workload.fp8 == "qkv" else MAX_ERROR)

    if workload.queries == 1:
        elements = inputs["k"].numel() * (1 if workload.is_latent else 2)
        unit, work = "GB/s", elements * (1 if workload.fp8 else 2) / 1e9
    else:
        seen = workload.keys - ((workload.queries - 1) / 2 if workload.causal else 0)
        unit, work = "TFLOP/s", 4 * inputs["q"].numel() * seen / 1e12
    prepared = {name: functools.partial(PEERS[name], workload, inputs) for name in peers}
    yield Row(suite, workload, unit, *contest(_ours(workload, inputs), prepared, check, work))
