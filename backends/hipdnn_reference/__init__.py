"""Plain PyTorch on any device: the oracle, and the default where there is no GPU."""

from hipdnn_py.dispatch.engine import Engine
from hipdnn_py.ir.attention import AttentionBackward, AttentionForward
from hipdnn_py.ir.problems import Convolution, Matmul, Pointwise, Quantize, Reduction
from hipdnn_reference import attention, fused
from hipdnn_reference.engine import ReferenceEngine

ENGINES: list[Engine] = [
    ReferenceEngine("sdpa_fwd", AttentionForward, attention.forward),
    ReferenceEngine("sdpa_bwd", AttentionBackward, attention.backward),
    ReferenceEngine("pointwise", Pointwise, fused.pointwise),
    ReferenceEngine("reduction", Reduction, fused.reduction),
    ReferenceEngine("matmul", Matmul, fused.matmul),
    ReferenceEngine("convolution", Convolution, fused.convolution),
    ReferenceEngine("quantize", Quantize, fused.quantize),
]
