"""Show the versions, the device, and the tiers of kernels that can run on it."""

import argparse
import importlib
import platform

import torch

from hipdnn_py import Graph
from hipdnn_py.dispatch.registry import default_backend
from hipdnn_py.dispatch.target import Target, find_target
from hipdnn_py.errors import HipdnnError
from hipdnn_py.tools.tables import print_table

_MODULES = ("hipdnn_py", "torch", "triton", "numpy", "cudnn")


def run(arguments: argparse.Namespace) -> None:
    target = find_target("cuda" if torch.cuda.is_available() else "cpu")
    facts = {"Python": platform.python_version(), **{name: _version(name) for name in _MODULES}}
    facts["device"] = str(target.device)
    if target.is_gpu:
        name, runtime = torch.cuda.get_device_name(), torch.version.cuda or torch.version.hip
        facts["device"] += f", {name}, {target.arch}, {target.sm_count} SMs"
        facts["ROCm" if torch.version.hip else "CUDA"] = str(runtime)
    facts["default backend"] = default_backend(target)
    facts |= {f"{tier} tier": answer for tier, answer in _tiers(target).items()}
    print_table(["item", "found"], facts.items())


def _version(module: str) -> str:
    """By the module, since ROCm's Triton is installed under another name."""
    try:
        return str(importlib.import_module(module).__version__)
    except ImportError:
        return "not installed"


def _tiers(target: Target) -> dict[str, str]:
    """As their engines answer for a plain attention graph."""
    graph = Graph(io_data_type=torch.float16)
    q = graph.tensor([1, 1, 256, 64])
    graph.sdpa(q, q, q)
    answers = {"reference": "available"}
    for tier in ("portable", "hopper"):
        try:
            graph.create_execution_plans(target.device, "triton", tier=tier)
            reason = graph.check_support().err_msg
        except HipdnnError as failure:
            reason = failure.err_msg
        answers[tier] = f"not available: {reason}" if reason else "available"
    return answers
