"""Each op of the table against eager, on PyTorch's own samples of it."""

import itertools

import pytest
import torch
from torch.utils import _pytree

pytest.importorskip("expecttest")  # PyTorch's samples import it.

from hipdnn_py.pytorch.compiler.aten.table import TABLE
from tests.pytorch.compiler.op_infos import all_op_infos, check_sample, samples_of

pytestmark = pytest.mark.slow

OF_TORCH = """
    T __getitem__ __rpow__ __rsub__ _native_batch_norm_legit _softmax_backward_data abs add addcdiv
    addcmul addmm addmm.decomposed addmv addr all amax amin aminmax any arange argmax argmin
    argwhere baddbmm bfloat16 bitwise_and bitwise_not bitwise_or bitwise_xor bmm
    bmm.triton_optimized bool cat ceil chunk clamp clamp_max clamp_min clone constant_pad_nd
    contiguous cos count_nonzero div.floor_rounding div.no_rounding_mode div.trunc_rounding dot
    einsum eq erf exp exp2 expand expm1 eye fill flatten float floor fmod frac full full_like gather
    ge gt index_add index_put index_select isinf isnan isneginf isposinf le lerp linalg.vector_norm
    log log10 log1p log2 log_softmax log_softmax.with_dtype logical_and logical_not logical_or
    logical_xor logit logsumexp long lt mT masked_fill matmul max.binary max.reduction_no_dim
    max.reduction_with_dim max_pool2d_with_indices_backward maximum mean min.binary
    min.reduction_no_dim min.reduction_with_dim minimum mm mul mv nan_to_num narrow
    native_batch_norm native_group_norm native_layer_norm ne neg new_full new_ones new_zeros ones
    ones_like permute pow prod reciprocal remainder repeat reshape roll rsqrt rsub scalar_tensor
    scatter_add select select_scatter sgn sigmoid sign sin slice slice_scatter softmax
    softmax.with_dtype split split.list_args split_with_sizes sqrt square squeeze squeeze.multiple
    stack std std.unbiased std_mean std_mean.unbiased sub sum t tan tanh to transpose tril triu
    trunc unbind unsafe_split unsqueeze var var.unbiased var_mean var_mean.unbiased view where xlogy
    zeros zeros_like
"""
OF_FUNCTIONAL = """
    adaptive_avg_pool1d adaptive_avg_pool2d adaptive_avg_pool3d avg_pool1d avg_pool2d avg_pool3d
    batch_norm binary_cross_entropy binary_cross_entropy_with_logits celu
    conv1d conv2d conv3d conv_transpose1d conv_transpose2d conv_transpose3d cosine_embedding_loss
    cosine_similarity cross_entropy elu embedding gelu glu group_norm hardshrink hardsigmoid
    hardswish hardtanh hinge_embedding_loss huber_loss instance_norm interpolate.area
    interpolate.bicubic interpolate.bilinear interpolate.linear interpolate.nearest
    interpolate.nearest-exact interpolate.trilinear kl_div l1_loss layer_norm leaky_relu linear
    local_response_norm logsigmoid margin_ranking_loss max_pool1d max_pool2d max_pool3d mish
    mse_loss multi_margin_loss multilabel_margin_loss nll_loss normalize one_hot pad.circular
    pad.constant pad.reflect pad.replicate pad.replicate_negative pairwise_distance pixel_shuffle
    pixel_unshuffle poisson_nll_loss prelu relu relu6 rms_norm scaled_dot_product_attention selu
    silu smooth_l1_loss softmin softmin.with_dtype softplus softshrink softsign
    tanhshrink threshold triplet_margin_loss triplet_margin_with_distance_loss upsample_bilinear
    upsample_nearest
"""
NAMES = [*OF_TORCH.split(), *(f"nn.functional.{name}" for name in OF_FUNCTIONAL.split())]
# `test_semantics.py` and `test_experts.py` have these.
WITH_NO_SAMPLE = {
    *(
        f"aten.{name}.Scalar"
        for name in ("bitwise_and", "bitwise_or", "bitwise_xor", "pow", "remainder")
    ),
    *(
        f"aten.{name}.default"
        for name in ("_fused_rms_norm", "_fused_rms_norm_backward", "clamp_max")
    ),
    *("aten.empty.memory_format", "hipdnn.dropout_mask.default"),
    *("aten._unsafe_view.default", "aten.detach.default"),
    *("aten._grouped_mm.default", "hipdnn.grouped_mm.default"),
}
TYPES = [torch.float32, torch.bfloat16, torch.float64, torch.int64, torch.uint8, torch.bool]


def check(name, dtype, count, **options):
    op = all_op_infos()[name]
    return [check_sample(op, sample, **options) for sample in samples_of(op, dtype, count)]


@pytest.mark.sweep(16)
@pytest.mark.parametrize("name", NAMES)
def test_in_every_type(fusing, name):
    assert [watched for dtype in TYPES for watched in check(name, dtype, 1)]


@pytest.mark.sweep(8)
@pytest.mark.parametrize("name", NAMES)
def test_with_dynamic_shapes(fusing, name):
    assert check(name, torch.float32, 2, dynamic=True) or check(name, torch.int64, 2, dynamic=True)


@pytest.mark.sweep(0)
@pytest.mark.interpreter
@pytest.mark.parametrize("name", NAMES)
def test_on_triton(monkeypatch, name):
    monkeypatch.setenv("HIPDNN_PY_BACKEND", "triton")
    assert [watched for dtype in TYPES[:4] for watched in check(name, dtype, 1)]


def check_index_copy_in_place(count):
    """It changes an input, which then cannot have a gradient."""
    op = all_op_infos()["index_copy"]
    samples = samples_of(op, torch.float32, count)
    detached = _pytree.tree_map_only(torch.Tensor, torch.Tensor.detach, samples)
    return [check_sample(op.inplace_variant, sample) for sample in detached]


@pytest.mark.sweep(0)
def test_the_samples_reach_the_whole_table():
    cases = [(name, dtype) for name in NAMES for dtype in (torch.float32, torch.bool)]
    counts = {torch.float32: 12, torch.bool: 3}
    found = (one for name, dtype in cases for one in check(name, dtype, counts[dtype]))
    found = itertools.chain(found, check_index_copy_in_place(12))
    taken = {op for watched in found if watched for op in watched.taken}
    assert {str(op) for op in TABLE.keys() - taken if hasattr(op, "namespace")} <= WITH_NO_SAMPLE
