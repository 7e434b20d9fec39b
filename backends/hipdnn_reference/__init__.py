"""Plain PyTorch on any device: the oracle, and the default where there is no GPU."""

from hipdnn_py.dispatch.engine import Engine
from hipdnn_py.ir.attention import (
    AttentionBackward,
    AttentionBackwardTangent,
    AttentionForward,
    AttentionTangent,
)
from hipdnn_py.ir.problems import (
    Convolution,
    Gathering,
    GroupedMatmul,
    Matmul,
    Overwriting,
    Pointwise,
    Quantize,
    Reduction,
    Rows,
    Scattering,
)
from hipdnn_reference import attention, attention_tangents, primitives
from hipdnn_reference.engine import ReferenceEngine

# An oracle for the passes must get the IR before any of them has run.
FUSES = False
ENGINES: list[Engine] = [
    ReferenceEngine("sdpa_fwd", AttentionForward, attention.forward),
    ReferenceEngine("sdpa_bwd", AttentionBackward, attention.backward),
    ReferenceEngine("sdpa_tangent", AttentionTangent, attention_tangents.forward),
    ReferenceEngine("sdpa_bwd_tangent", AttentionBackwardTangent, attention_tangents.backward),
    ReferenceEngine("pointwise", Pointwise, primitives.pointwise),
    ReferenceEngine("reduction", Reduction, primitives.reduction),
    ReferenceEngine("rows", Rows, primitives.rows),
    ReferenceEngine("gather", Gathering, primitives.gather),
    ReferenceEngine("scatter_add", Scattering, primitives.scatter_add),
    ReferenceEngine("overwrite", Overwriting, primitives.overwrite),
    ReferenceEngine("matmul", Matmul, primitives.matmul),
    ReferenceEngine("grouped_matmul", GroupedMatmul, primitives.grouped_matmul),
    ReferenceEngine("convolution", Convolution, primitives.convolution),
    ReferenceEngine("quantize", Quantize, primitives.quantize),
]
