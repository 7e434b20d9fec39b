"""A plan's launches as a chain of kernel nodes, in a CUDA graph that the caller made."""

import ctypes
from collections.abc import Iterator
from ctypes import byref, c_size_t, c_uint, c_void_p

import torch

from hipdnn_py.dispatch.engine import Buffers
from hipdnn_py.dispatch.gpu_step import step_function
from hipdnn_py.dispatch.launches import BinaryLaunch, CompiledStep
from hipdnn_py.dispatch.target import Target
from hipdnn_py.errors import ErrorCode, refuse, require
from hipdnn_py.runtime.binaries import driver
from hipdnn_py.runtime.binaries.step import LaunchMemory, numbers_of
from hipdnn_py.runtime.pack import K
from hipdnn_py.runtime.plan import Plan


class _KernelNodeParams(ctypes.Structure):
    _fields_ = (
        ("function", c_void_p),
        ("grid", c_uint * 3),
        ("block", c_uint * 3),
        ("shared_bytes", c_uint),
        ("pointers", ctypes.POINTER(c_void_p)),
        ("unused", c_void_p * 3),
    )


def can_fill_cuda_graphs(target: Target, backend: str) -> bool:
    return backend == "triton" and target.arch.startswith("sm_")


class KernelChain:
    def __init__(self, plan: Plan[K]) -> None:
        launches: list[BinaryLaunch] = []
        for step in plan.steps:
            if not isinstance(step, CompiledStep):
                message = "the plan has a step that is not a compiled kernel, and so no node"
                refuse(message, ErrorCode.GRAPH_NOT_SUPPORTED)
            launches += step.binary_launches()
        self._sizes = plan.sizes
        self._memories = [LaunchMemory(launch, plan.target.device.index) for launch in launches]
        self._numbers = step_function([*map(numbers_of, launches)], plan.target)

    def populate(self, cuda_graph: int, buffers: Buffers, scratch: torch.Tensor | None) -> None:
        nodes = self._nodes(buffers, scratch)
        is_empty = _only_node("cuGraphGetRootNodes", c_void_p(cuda_graph)) is None
        require(is_empty, "the CUDA graph already has nodes; it must be empty")
        previous = c_void_p()
        for node in nodes:
            handle, after = c_void_p(), (byref(previous), c_size_t(1 if previous else 0))
            add = driver.function("cuGraphAddKernelNode_v2")
            add(byref(handle), c_void_p(cuda_graph), *after, byref(node))
            previous = handle

    def update(self, cuda_graph: int, buffers: Buffers, scratch: torch.Tensor | None) -> None:
        nodes, handles = self._nodes(buffers, scratch), list(_chain_in(cuda_graph))
        is_ours = [*map(_function_of, handles)] == [node.function for node in nodes]
        require(
            is_ours, "the CUDA graph has other kernels than populate_cuda_graph gives this plan"
        )
        for handle, node in zip(handles, nodes, strict=True):
            driver.function("cuGraphKernelNodeSetParams_v2")(handle, byref(node))

    def _nodes(self, buffers: Buffers, scratch: torch.Tensor | None) -> list[_KernelNodeParams]:
        nodes, numbers = [], self._numbers(self._sizes, buffers, scratch)
        for memory, (blocks, *values) in zip(self._memories, numbers, strict=True):
            if blocks:
                memory.fill(*values)
                where = (blocks, 1, 1), (memory.binary.threads, 1, 1), memory.binary.shared_bytes
                nodes.append(_KernelNodeParams(memory.kernel, *where, memory.pointers))
        return nodes


def _chain_in(cuda_graph: int) -> Iterator[c_void_p]:
    node = _only_node("cuGraphGetRootNodes", c_void_p(cuda_graph))
    while node is not None:
        yield node
        node = _only_node("cuGraphNodeGetDependentNodes", node)


def _only_node(question: str, subject: c_void_p) -> c_void_p | None:
    nodes, count = (c_void_p * 2)(), c_size_t(2)
    driver.function(question)(subject, nodes, byref(count))
    require(count.value <= 1, "the CUDA graph has nodes that populate_cuda_graph did not add")
    return c_void_p(nodes[0]) if count.value else None


def _function_of(node: c_void_p) -> int:
    found = _KernelNodeParams()
    driver.function("cuGraphKernelNodeGetParams_v2")(node, byref(found))
    return int(found.function)
