"""One graph for each family of Hopper kernel, and what its main kernels may use.

A kernel that spills registers in its inner loop can lose half of its speed, and a new Triton can
bring that about with no change of ours. A budget is a little above the most that Triton 3.6, 3.8
and 3.9 use. Raise one only after the benchmark has shown that the family is no slower.
"""

import functools
import re
import subprocess
import tempfile
from collections.abc import Callable
from typing import NamedTuple

import torch

from hipdnn_py import DataType, Graph
from tests.compile.compiling import build_for, compiled_launches

BF16, FP32, FP8 = torch.bfloat16, torch.float32, torch.float8_e4m3fn


class Usage(NamedTuple):
    spilled_bytes: int  # Of each thread's stack, where ptxas puts what the registers cannot hold.
    shared_kib: float


class Family(NamedTuple):
    add_nodes: Callable
    identifier: str  # A pattern for the kernels' identifiers, so that no other takes their place.
    budget: Usage


def soft_cap(graph, scores):
    return graph.mul(graph.tanh(graph.div(scores, 30.0)), 30.0)


def in_one_document(documents, graph, scores):
    batch, query, key = (graph.gen_index(scores, axis) for axis in (0, 2, 3))
    return documents[batch, query].eq(documents[batch, key]) & (query >= key)


def attention(graph, backward, head_dim=128, dtype=BF16, batch=4, length=4096, **options):
    dims = [batch, 16, length, head_dim]
    keys, v_dim = options.pop("keys", length), options.pop("v_dim", head_dim)
    q = graph.tensor(dims, data_type=dtype)
    k, v = (graph.tensor([batch, 16, keys, width], data_type=dtype) for width in (head_dim, v_dim))
    o, do = (graph.tensor([*dims[:3], v_dim], data_type=dtype) for _ in range(2))
    if options.pop("has_bias", False):
        options["bias"] = graph.tensor([1, 16, length, length])
    if options.pop("has_additive_mask", False):
        options["bias"] = graph.tensor([batch, 1, length, length])
    if options.pop("has_mask", False):
        options["attn_mask"] = graph.tensor([batch, 1, length, length], data_type=torch.bool)
    if options.pop("has_documents", False):
        documents = graph.tensor([batch, length], data_type=torch.int32)
        options["mask_mod"] = functools.partial(in_one_document, documents)
    if options.pop("has_lengths", False):
        lengths = graph.tensor([batch, 1, 1, 1], data_type=torch.int32)
        options |= {"seq_len_q": lengths, "seq_len_kv": lengths}
    if not backward:
        return graph.sdpa(q, k, v, generate_stats=True, **options)
    stats = graph.tensor([*dims[:3], 1], data_type=torch.float32)
    return graph.sdpa_backward(q, k, v, o, do, stats, **options)


def paged_attention(graph):
    q, cache = graph.tensor([4, 8, 300, 128]), graph.tensor([99, 2, 16, 128])
    table = graph.tensor([4, 1, 50, 1], data_type=torch.int32)
    lengths = graph.tensor([4, 1, 1, 1], data_type=torch.int32)
    options = {"page_table_k": table, "page_table_v": table, "causal_mask_bottom_right": True}
    return graph.sdpa(q, cache, cache, seq_len_q=lengths, seq_len_kv=lengths, **options)[:1]


def paged_decode(graph, heads, kv_heads, head_dim, v_dim):
    q, cache = graph.tensor([8, heads, 1, head_dim]), graph.tensor([4096, kv_heads, 16, head_dim])
    table = graph.tensor([8, 1, 512, 1], data_type=torch.int32)
    lengths = graph.tensor([8, 1, 1, 1], data_type=torch.int32)
    options = {"page_table_k": table, "page_table_v": table, "seq_len_kv": lengths}
    return graph.sdpa(q, cache, cache[..., :v_dim], seq_len_q=lengths, **options)[:1]


def matmul(graph, a_type=BF16, b_type=BF16, rows=2048, depth=512, with_gelu=False, **dequantizing):
    a = graph.tensor([rows, depth], data_type=a_type)
    b = graph.tensor([depth, 2048], [1, depth], b_type)
    if b_type is DataType.FP4_E2M1:
        scales = graph.tensor([depth // 32, 2048], [1, depth // 32], DataType.FP8_E8M0)
        b = graph.block_scale_dequantize(b, scales, block_size=[32, 1], **dequantizing)
    c = graph.matmul(a, b)
    if a_type is torch.int8:
        c.set_data_type(torch.int32)
    return [graph.gelu(graph.add(c, graph.tensor([2048]))) if with_gelu else c]


def gated_layer(graph):
    x = graph.tensor([8192, 4096])
    return [graph.silu(x @ graph.tensor([4096, 4096])) * (x @ graph.tensor([4096, 4096]))]


def expert_layer(graph):
    x, offsets = graph.tensor([1, 16384, 2048]), graph.tensor([64], data_type=torch.int32)
    up, down = (graph.tensor([64, k, n], [k * n, 1, k]) for k, n in ((2048, 2048), (1024, 2048)))
    both = graph.moe_grouped_matmul(x, up, offsets)
    hidden = graph.silu(both[:, :, :1024]) * both[:, :, 1024:]
    gradient = graph.moe_grouped_matmul_bwd(x, x, offsets)
    return [graph.moe_grouped_matmul(hidden, down, offsets), gradient]


def mxfp4_experts(graph, rows):
    x, offsets = graph.tensor([1, rows, 2880]), graph.tensor([32], data_type=torch.int32)
    w = graph.tensor([32, 2880, 2880], [2880 * 2880, 1, 2880], DataType.FP4_E2M1)
    scales = graph.tensor([32, 90, 2880], [90 * 2880, 1, 90], DataType.FP8_E8M0)
    w = graph.block_scale_dequantize(w, scales, block_size=[32, 1], is_preshuffled=True)
    return [graph.moe_grouped_matmul(x, w, offsets)]


def gate_gradients(graph):
    """Its epilogue has two inputs and two results."""
    dy, gate, up = (
        graph.tensor([8192, 2048]) @ graph.tensor([2048, 8192]),
        graph.tensor([8192, 8192]),
        graph.tensor([8192, 8192]),
    )
    return [dy * graph.silu(gate), graph.swish_backward(dy * up, gate)]


def projection_with_rope(graph):
    q = graph.reshape(graph.tensor([8192, 4096]) @ graph.tensor([4096, 4096]), [8192, 32, 128])
    return [graph.rope(q, cos=graph.tensor([8192, 1, 64]), sin=graph.tensor([8192, 1, 64]))]


def convolution_with_statistics(graph):
    [y] = convolution(graph, "fprop")
    return [y, *graph.batchnorm(y)[1:3]]


def strided_dgrad(graph):
    [dx] = convolution(graph, "dgrad", stride=2)
    return [dx.set_dim([128, 256, 28, 28])]


def grouped_convolution(graph):
    x = graph.tensor([128, 256, 28, 28], [28 * 28 * 256, 1, 28 * 256, 256])
    w = graph.tensor([256, 16, 3, 3], [144, 1, 48, 16])
    y = graph.conv_fprop(x, w, padding=1)
    return [y, graph.conv_dgrad(x, w, padding=1).set_dim(x.dim)]


def convolution(graph, direction, **options):
    def channels_last(outer, size):
        return graph.tensor([outer, 256, size, size], [size * size * 256, 1, size * 256, 256])

    second = channels_last(128, 14) if direction == "wgrad" else channels_last(256, 3)
    return [
        getattr(graph, f"conv_{direction}")(channels_last(128, 14), second, padding=1, **options)
    ]


def forward(identifier, spilled_bytes, shared_kib, **options):
    add_nodes = functools.partial(attention, backward=False, **options)
    return Family(add_nodes, f"sdpa_fwd_.*hopper_{identifier}", Usage(spilled_bytes, shared_kib))


def backward(identifier, spilled_bytes, shared_kib, **options):
    add_nodes = functools.partial(attention, backward=True, **options)
    return Family(add_nodes, f"sdpa_bwd_.*hopper_{identifier}", Usage(spilled_bytes, shared_kib))


def decode(spilled_bytes, shared_kib, *heads_and_dims):
    return Family(
        lambda graph: paged_decode(graph, *heads_and_dims),
        "sdpa_decode_.*hopper",
        Usage(spilled_bytes, shared_kib),
    )


def product(add_nodes, identifier, spilled_bytes, shared_kib, **options):
    add_nodes = functools.partial(add_nodes, **options)
    return Family(add_nodes, f".*hopper_{identifier}", Usage(spilled_bytes, shared_kib))


DROPOUT = (0.1, 1, 2)
# After the identifier come the spilled bytes and the KiB of shared memory.
FAMILIES = {
    "forward": forward("128x128", 32, 225, causal_mask=True),
    "forward, D 64": forward("128x128", 0, 113, head_dim=64, length=512),
    "forward, D 64, long": forward("192x128", 96, 201, head_dim=64),
    "forward, D 256": forward("128x64", 128, 193, head_dim=256, causal_mask=True),
    "forward, D 512": forward("128x32", 416, 225, head_dim=512, causal_mask=True),
    "forward, lengths": forward("128x128", 0, 225, has_lengths=True, causal_mask=True),
    "forward, bias": forward("128x128", 32, 225, has_bias=True),
    "forward, additive mask": forward("128x128", 64, 225, has_additive_mask=True),
    "forward, dropout": forward("128x128", 96, 225, dropout=DROPOUT, causal_mask=True),
    "forward, soft cap": forward("128x128", 32, 225, score_mod=soft_cap, causal_mask=True),
    "forward, documents": forward("128x128", 32, 225, has_documents=True),
    "forward, long documents": forward("128x128", 320, 225, has_documents=True, length=2**16),
    "forward, FP8": forward("128x128", 64, 193, dtype=FP8, length=256),
    "forward, FP8, long": forward("192x128", 64, 225, dtype=FP8),
    "forward, pages": Family(paged_attention, "sdpa_fwd_.*paged_hopper", Usage(0, 225)),
    "decode": decode(0, 105, 32, 8, 128, 128),
    "decode, latent": decode(608, 185, 128, 1, 576, 512),  # It spills only between sequences.
    "backward": backward("128x64", 96, 194, causal_mask=True),
    "backward, D 64": backward("128x128", 128, 227, head_dim=64),
    "backward, D 256": backward("128x64", 96, 227, head_dim=256, causal_mask=True),
    "backward, D 192": backward("128x", 96, 195, head_dim=192, v_dim=128, causal_mask=True),
    "backward, deterministic": backward("128x", 0, 195, deterministic_algorithm=True),
    "backward, lengths": backward("128x64", 128, 194, has_lengths=True, causal_mask=True),
    "backward, bias": backward("128x64", 64, 226, has_bias=True),
    "backward, additive mask": backward("128x64", 96, 226, has_additive_mask=True),
    "backward, dropout": backward("128x64", 192, 194, dropout=DROPOUT, causal_mask=True),
    "backward, soft cap": backward("128x64", 64, 194, score_mod=soft_cap, causal_mask=True),
    "backward, mask": backward("128x64", 192, 194, has_mask=True),
    "backward, FP8": backward("128x64", 128, 226, dtype=FP8, causal_mask=True),
    "matmul": product(matmul, "cooperative", 0, 225, rows=8192, depth=8192),
    "matmul, GELU": product(matmul, "pingpong", 0, 225, rows=16384, with_gelu=True),
    "matmul, FP8": product(matmul, "", 0, 225, a_type=FP8, b_type=torch.float8_e5m2),
    "matmul, int8": product(matmul, "", 0, 225, a_type=torch.int8, b_type=torch.int8),
    "matmul, MXFP4": product(matmul, "", 0, 215, b_type=DataType.FP4_E2M1, rows=4096),
    "matmul, MXFP4, few rows": product(
        matmul, "cooperative_swapped_16x", 0, 111, b_type=DataType.FP4_E2M1, rows=128
    ),
    "matmul, MXFP4, preshuffled": product(
        matmul,
        "cooperative_swapped_8x",
        0,
        93,
        b_type=DataType.FP4_E2M1,
        rows=4,
        is_preshuffled=True,
    ),
    "matmul, gated": product(gated_layer, "", 0, 225),
    "matmul, staged inputs": product(gate_gradients, "", 96, 225),
    "matmul, experts": product(expert_layer, "", 0, 225),
    "matmul, MXFP4 experts": product(mxfp4_experts, "", 0, 225, rows=16384),
    "matmul, MXFP4 experts, few rows": product(mxfp4_experts, "", 0, 225, rows=64),
    "matmul, RoPE": product(projection_with_rope, "", 0, 225),
    "convolution, statistics": product(convolution_with_statistics, "", 0, 225),
    "convolution": product(convolution, "", 0, 225, direction="fprop"),
    "convolution, dgrad": product(convolution, "", 0, 225, direction="dgrad"),
    "convolution, strided dgrad": product(strided_dgrad, "", 0, 225),
    "convolution, groups": product(grouped_convolution, "", 0, 225),
    "convolution, wgrad": product(convolution, "", 0, 225, direction="wgrad"),
    "matmul, Stream-K": product(matmul, "streamk", 0, 225, rows=2560, depth=8192),
    "matmul, tail": product(matmul, "cooperative_.*192", 0, 225, rows=1536, depth=8192),
    "matmul, float32": product(matmul, "cooperative", 0, 225, a_type=FP32, b_type=FP32),
}


def built(name, **changes):
    """A family's graph. Tests that build on these compile nothing that the budgets do not."""
    graph = Graph(io_data_type=BF16)
    for result in FAMILIES[name].add_nodes(graph, **changes):
        result.set_output(True)
    return build_for("sm_90", graph)


def usage_of(name):
    """Of each Hopper kernel of a family's graph, by identifier."""
    return {
        identifier: Usage(stack_bytes(kernel), kernel.metadata.shared / 1024)
        for identifier, kernel in _hopper_launches(built(name))
    }


def idle_barriers_of(name):
    """Those that are initialized, and that no role of the kernel gets. Their memory is reused."""
    found = []
    for _, kernel in _hopper_launches(built(name)):
        text = kernel.asm["ttgir"]
        given = re.search(r"ttg.warp_specialize\((.*?)\)", text)[1].split(", ")
        initialized = re.findall(r"memdesc_index (%[\w.]+).*\n.*init_barrier", text)
        assert initialized
        found += {*initialized} - {*given}
    return found


def early_kernels_with_no_wait(name):
    """Such a kernel would run beside the one whose results it reads."""
    return [
        identifier
        for identifier, kernel in compiled_launches(built(name))
        if kernel.metadata.launch_pdl and "griddepcontrol.wait" not in kernel.asm["ptx"]
    ]


def outer_loops(name):
    """The first line of each loop that has another inside it, in Triton's IR."""
    texts = (kernel.asm["ttgir"] for _, kernel in _hopper_launches(built(name)))
    # The body of a loop is the lines below it that are indented further.
    pattern = re.compile(r"^( +)(?=\S)(.*scf\.for .*)\n(?=((?:\1 .*\n)*))", re.MULTILINE)
    loops = (loop for text in texts for loop in pattern.findall(text))
    return [first_line for _, first_line, body in loops if "scf.for" in body]


def ptx_of(name, **changes):
    return [kernel.asm["ptx"] for _, kernel in _hopper_launches(built(name, **changes))]


def workspace_size(name, **changes):
    return built(name, **changes).get_workspace_size()


def _hopper_launches(graph):
    return [launch for launch in compiled_launches(graph) if "hopper" in launch[0]]


def stack_bytes(kernel):
    import triton

    with tempfile.NamedTemporaryFile(suffix=".cubin") as file:
        file.write(kernel.asm["cubin"])
        file.flush()
        command = [triton.knobs.nvidia.cuobjdump.path, "--dump-resource-usage", file.name]
        report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return int(re.search(r"STACK:(\d+)", report)[1])
