"""NVIDIA's cuDNN frontend 1.35, translated onto our graph: `import hipdnn_py.cudnn as cudnn`.

docs/guides/porting.md lists the differences.
"""

# ruff: noqa: F401
import inspect

from hipdnn_py.cudnn import experimental, yarn
from hipdnn_py.cudnn.enums import (
    attention_implementation,
    behavior_note,
    build_plan_policy,
    convolution_mode,
    data_type,
    diagonal_alignment,
    heur_mode,
    knob_type,
    moe_grouped_matmul_mode,
    norm_forward_phase,
    numerical_note,
    reduction_mode,
    reshape_mode,
    scalar_type,
    tensor_reordering,
)
from hipdnn_py.cudnn.errors import cudnnGraphNotSupportedError, get_last_error_string
from hipdnn_py.cudnn.handles import (
    Handle,
    create_device_properties,
    create_handle,
    create_kernel_cache,
    destroy_handle,
    get_stream,
    set_stream,
)
from hipdnn_py.cudnn.helpers import graph, graph_cache, jit
from hipdnn_py.cudnn.lifecycle import pygraph
from hipdnn_py.cudnn.nodes import Node, NodeType
from hipdnn_py.cudnn.plans import PlanConfig, knob
from hipdnn_py.cudnn.tensors import tensor
from hipdnn_py.cudnn.torch_attention import sdpa_torch
from hipdnn_py.cudnn.wrapper import Graph

Tensor = tensor

__version__ = "1.35.1"


def backend_version() -> int:
    """The version of cuDNN that we answer to. It is new enough to open the gates in scripts."""
    return 92700


def backend_version_string() -> str:
    """`backend_version` as "major.minor.patch"."""
    version = backend_version()
    return f"{version // 10000}.{version // 100 % 100}.{version % 100}"


__all__ = sorted(
    name for name, value in globals().items() if name[0] != "_" and not inspect.ismodule(value)
)
