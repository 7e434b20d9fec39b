"""4-bit weights in the order that the tensor cores take them."""

import json

import numpy as np
import pytest
import torch

from hipdnn_py import Graph, HipdnnError, KernelKey, preshuffle
from tests.support import narrow
from tests.support.memory import DEVICE
from tests.support.narrow import E4M3, E8M0, FP4, INT4
from tests.support.twin import Twin

BF16, FP16, FP32 = torch.bfloat16, torch.float16, torch.float32
# The values' type, the scales' type, the block, and the type of the other operand.
FORMATS = {
    "mxfp4": (FP4, E8M0, 32, BF16),
    "nvfp4": (FP4, E4M3, 16, BF16),
    "nvfp4 in float16": (FP4, E4M3, 16, FP16),
    "int4": (INT4, E4M3, 128, BF16),
}


def weights(twin, dims, name="mxfp4"):
    """Dequantized, with K as the last axis but one. Only the buffers are preshuffled."""
    value_type, scale_type, block, dtype = FORMATS[name]
    *batch, k, n = dims
    values = twin.random_codes(dims, value_type, -2)
    scales = twin.random_codes([*batch, -(-k // block), n], scale_type, -2)
    tensors = values.tensor, scales.tensor
    shuffled = preshuffle(*(twin.pack[one].mT for one in tensors))
    twin.pack.update({one: buffer.mT for one, buffer in zip(tensors, shuffled, strict=True)})
    result_type = FP16 if dtype is FP16 else FP32
    return twin.dequantize(values, scales, [block, 1], result_type, is_preshuffled=True)


def test_the_order_is_the_documented_one():
    """Users store preshuffled weights, so it may never change."""
    codes = np.random.default_rng(0).integers(16, size=(2, 3, 64))
    scales = torch.randn(2, 2, 3, device=DEVICE).mT
    values, dense_scales = preshuffle(narrow.packed(codes, -1), scales)
    expected = np.empty_like(codes)
    for run, j, r in np.ndindex(2, 4, 8):
        expected[..., 32 * run + 4 * r + j] = codes[..., 32 * run + 8 * j + r]
    assert torch.equal(values, narrow.packed(expected, -1))
    assert torch.equal(dense_scales, scales) and dense_scales.is_contiguous()


@pytest.mark.sweep(3)
@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("rows", [3, 70, 300])
def test_a_matmul_decodes_them(tier, fusing, name, rows):
    twin = Twin()
    x = twin.input([rows, 352], FORMATS[name][-1])
    twin.output(twin.matmul(x, weights(twin, [352, 136], name), FP32))
    graph = twin.check(tier)
    assert len(graph.kernels) == 1
    assert f"runs on {tier.name}_matmul" in graph.explain()


def test_a_grouped_matmul_decodes_them(tier, fusing):
    twin = Twin()
    w, x = weights(twin, [3, 96, 24]), twin.input([1, 40, 96])
    offsets = twin.given(torch.tensor([0, 7, 25], dtype=torch.int32, device=DEVICE))
    y = twin.graph.moe_grouped_matmul(x.tensor, w.tensor, offsets.tensor)
    y.set_data_type(FP32).set_output(True)
    tier.build(twin.graph)
    parts = zip(x.value[0].split([7, 18, 15]), w.value, strict=True)
    expected = torch.cat([rows @ matrix for rows, matrix in parts])
    found = twin.graph.execute(twin.pack)[y][0].double()
    assert (found - expected).norm() < 1e-5 * expected.norm()
    assert twin.graph.explain().count("runs on") == 1


@pytest.mark.parametrize("name", ["mxfp4", "int4"])
def test_they_dequantize_alone(tier, name):
    twin = Twin()
    twin.output(weights(twin, [2, 160, 5], name))
    twin.check(tier)


def test_a_k_tile_that_is_shorter_than_a_run(triton_tier):
    twin = Twin()
    twin.output(twin.matmul(twin.input([5, 64]), weights(twin, [64, 20]), FP32))
    key = next(one for one in twin.check(triton_tier).candidates() if "portable" in one.identifier)
    twin.graph.pin(key, tile=(16, 16, 16), warps=(4,))
    assert twin.check(triton_tier).kernels[0].algorithm.tile == (16, 16, 16)


def layer(k=4096, data_type=FP4, **options):
    graph = Graph(io_data_type=BF16)
    w, scales = (
        graph.tensor([k, 8192], [1, k], data_type),
        graph.tensor([k // 16, 8192], None, E4M3),
    )
    w = graph.block_scale_dequantize(w, scales, block_size=[16, 1], **options)
    (graph.tensor([16, k]) @ w).set_output(True)
    return graph


def first_key(graph):
    pytest.importorskip("triton")
    graph.create_execution_plans(DEVICE, "triton")
    return graph.candidates()[0]


def test_the_key_says_so_after_saving():
    key = first_key(Graph.from_json(layer(is_preshuffled=True).to_json()))
    assert key.signature.preshuffle and key.signature.identifier.endswith("_preshuffle")
    assert not first_key(layer()).signature.preshuffle


def test_a_key_that_was_stored_without_the_field_still_names_its_kernel():
    graph = layer()
    key = first_key(graph)
    stored = key.to_dict()
    del stored["signature"]["preshuffle"]
    loaded = KernelKey.from_json(json.dumps(stored))
    assert {loaded} == {key}
    assert (loaded.signature != key.signature) is False
    graph.pin(loaded)


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"data_type": E4M3}, "is for 4-bit types"), ({"k": 48}, "a multiple of 32 elements")],
)
def test_the_graph_refuses(options, cause):
    assert cause in layer(**options, is_preshuffled=True).validate().err_msg


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (torch.zeros(4, 24, dtype=torch.uint8), "K is 48"),
        (torch.zeros(4, 16), "has the type torch.float32"),
        (torch.zeros(16, 16, dtype=torch.uint8).mT, "along the last axis"),
        (torch.zeros(16, dtype=torch.uint8), "two axes"),
        (np.zeros((4, 16), np.uint8), "no tensor"),
    ],
)
def test_the_function_refuses(values, cause):
    with pytest.raises(HipdnnError, match=cause):
        preshuffle(values, torch.ones(4, 1))
