"""One graph for each family of portable kernel, at the sizes of real layers.

As a program it prints what each kernel spills and its shared memory, for the GPUs that it is given.
"""

import re
import sys
from functools import partial

import torch

from hipdnn_py import DataType, Graph
from tests.compile import hopper_families as shared
from tests.compile.compiling import build_for, compiled_launches
from tests.compile.hopper_families import BF16, FP8, Usage

ARCHITECTURES = ("sm_80", "sm_89", "sm_100", "sm_120", "gfx942", "gfx950")


def decode(graph, qk_dim=128, v_dim=128, heads=4, dtype=BF16):
    q, k = graph.tensor([64, heads, 1, qk_dim]), graph.tensor([64, 1, 4096, qk_dim], None, dtype)
    return graph.sdpa(q, k, graph.tensor([64, 1, 4096, v_dim], None, dtype))[:1]


def experts(graph):
    x, offsets = graph.tensor([1, 16384, 2048]), graph.tensor([64], data_type=torch.int32)
    weights = graph.tensor([64, 2048, 2048], [2048 * 2048, 1, 2048])
    gradient = graph.moe_grouped_matmul_bwd(x, x, offsets)
    return [graph.moe_grouped_matmul(x, weights, offsets), gradient]


def depthwise(graph):
    x = graph.tensor([128, 144, 56, 56], [144 * 56 * 56, 1, 144 * 56, 144])
    w = graph.tensor([144, 1, 3, 3])
    return [graph.conv_fprop(x, w, padding=1), graph.conv_wgrad(x, x, padding=1).set_dim(w.dim)]


def narrow_groups(graph, stride=1):
    x = graph.tensor([128, 256, 28, 28], [256 * 28 * 28, 1, 256 * 28, 256])
    w = graph.tensor([256, 8, 3, 3], [72, 1, 24, 8])
    return [graph.conv_fprop(x, w, padding=1, stride=stride)]


def rows(graph):
    x, scale = graph.tensor([16384, 4096]), graph.tensor([4096])
    y = graph.layernorm(x, scale, scale)[0]
    labels = graph.tensor([4096], data_type=torch.int32)
    loss = graph.cross_entropy(graph.tensor([4096, 128256]), labels)
    return [y, *graph.gradients(y, [x, scale], graph.tensor(x.dim)), loss]


FAMILIES = {
    **{
        f"{'backward' if backward else 'forward'}, D {head_dim}": partial(
            shared.attention, backward=backward, head_dim=head_dim, causal_mask=True
        )
        for backward in (False, True)
        for head_dim in (64, 128, 256)
    },
    **{
        f"{'backward' if backward else 'forward'}, short": partial(
            shared.attention, backward=backward, head_dim=32, batch=512, length=49
        )
        for backward in (False, True)
    },
    **{
        f"{'backward' if backward else 'forward'}, short and wide": partial(
            shared.attention, backward=backward, head_dim=160, length=64, keys=77
        )
        for backward in (False, True)
    },
    "backward, FP8": partial(shared.attention, backward=True, dtype=FP8, causal_mask=True),
    "decode": decode,
    "decode, FP8": partial(decode, dtype=FP8),
    "decode, latent": partial(decode, qk_dim=576, v_dim=512, heads=16),
    "matmul": partial(shared.matmul, rows=8192, depth=8192, with_gelu=True),
    "matmul, float32": partial(shared.matmul, a_type=torch.float32, b_type=torch.float32),
    "matmul, FP8": partial(shared.matmul, a_type=FP8, b_type=FP8),
    "matmul, int8": partial(shared.matmul, a_type=torch.int8, b_type=torch.int8),
    "matmul, MXFP4": partial(shared.matmul, b_type=DataType.FP4_E2M1, rows=16),
    "matmul, gated": shared.gated_layer,
    "matmul, experts": experts,
    **{
        f"convolution, {direction}": partial(shared.convolution, direction=direction)
        for direction in ("fprop", "dgrad", "wgrad")
    },
    "convolution, depthwise": depthwise,
    "convolution, narrow groups": narrow_groups,
    "convolution, narrow groups, strided": partial(narrow_groups, stride=2),
    "rows": rows,
}


def usage_of(name, arch):
    """Of each kernel of a family's graph, by identifier."""
    graph = Graph(io_data_type=BF16)
    for result in FAMILIES[name](graph):
        result.set_output(True)
    return {
        identifier: Usage(_spilled_bytes(kernel), kernel.metadata.shared / 1024)
        for identifier, kernel in compiled_launches(build_for(arch, graph))
    }


def _spilled_bytes(kernel):
    if "cubin" in kernel.asm:
        return shared.stack_bytes(kernel)
    return int(re.search(r"ScratchSize: (\d+)", kernel.asm["amdgcn"])[1])


if __name__ == "__main__":
    for arch in sys.argv[1:] or ARCHITECTURES:
        for name in FAMILIES:
            for identifier, usage in usage_of(name, arch).items():
                print(f"{arch} {usage.spilled_bytes:5} B {usage.shared_kib:4.0f} KiB {identifier}")
