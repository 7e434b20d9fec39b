"""Which ops are spelt out in others before we see them. Most of that is PyTorch's own work."""

import functools
from collections.abc import Callable

from hipdnn_py.pytorch.compiler.aten import dropout
from hipdnn_py.pytorch.compiler.aten.table import TABLE, aten
from hipdnn_py.pytorch.compiler.torch_internals import decompositions_of

# Each comes apart into ops of the table. Any other op is faster whole, as PyTorch's.
_DECOMPOSED = """
    _log_softmax_backward_data _prelu_kernel _prelu_kernel_backward _safe_softmax
    _softmax_backward_data _weight_norm_interface addcdiv addcmul addmv addr aminmax
    binary_cross_entropy_with_logits celu count_nonzero dot elu elu_backward eye fill frac glu
    glu_backward hardshrink hardsigmoid hardsigmoid_backward hardswish hardswish_backward
    hardtanh_backward huber_loss huber_loss_backward isneginf isposinf leaky_relu
    leaky_relu_backward lerp linalg_vector_norm log_sigmoid_backward log_sigmoid_forward logit
    logsumexp masked_fill mish mish_backward mse_loss mse_loss_backward mv nan_to_num
    native_dropout_backward pixel_shuffle pixel_unshuffle roll select_backward
    sigmoid_backward slice_backward smooth_l1_loss smooth_l1_loss_backward softplus
    softplus_backward softshrink tanh_backward threshold threshold_backward tril triu
    unsafe_split unsafe_split_with_sizes xlogy
"""
# Once these are decomposed, the backward pass can recompute their results, so none is saved.
_NORMS = "_native_batch_norm_legit_functional native_layer_norm"


@functools.cache
def table() -> dict[object, Callable[..., object]]:
    found = decompositions_of([getattr(aten, name) for name in (_DECOMPOSED + _NORMS).split()])
    kept: dict[object, Callable[..., object]] = {
        op: function for op, function in found.items() if op not in TABLE
    }
    return kept | {aten.native_dropout.default: dropout.decomposed}
