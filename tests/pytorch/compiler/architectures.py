"""Tiny forms of public architectures, compiled and eager: their results and their gradients."""

import copy
import functools
import importlib.metadata
import importlib.util

import pytest
import torch
from torch.utils import _pytree

from tests.pytorch.compiler.watching import Watched
from tests.support.model_sweep import compare, configs, models, scenarios


class NotRun(Exception):
    """Eager, or PyTorch's own tracer, cannot run the tiny form."""


def from_transformers(kind):
    """The model and its inputs."""
    for cuts in configs.CUTS:
        try:
            assert models.build(kind, cuts, None, "meta").num_parameters() < 10_000_000
            model = models.build(kind, cuts, None)
            models.sharpen(model)
            return model, compare.inputs_that_run(kind, model)
        except Exception as failure:
            cause = failure
    raise NotRun(cause)


@functools.cache
def import_timm():
    """It imports torchvision, whose two ops below are missing beside a CPU build of PyTorch."""
    if not importlib.util.find_spec("timm"):
        pytest.skip("needs timm")
    if "+cpu" in torch.__version__ and "+cpu" not in importlib.metadata.version("torchvision"):
        for op in ("nms", "qnms"):
            torch.library.define(f"torchvision::{op}", "(Tensor a, Tensor b, float c) -> Tensor")
    return importlib.import_module("timm")


def from_timm(name):
    timm = import_timm()
    torch.manual_seed(0)
    model = timm.create_model(name, num_classes=10)
    models.sharpen(model)
    for layer in model.modules():
        if isinstance(layer, torch.nn.modules.batchnorm._BatchNorm):
            layer.momentum = 0.5
    config = model.pretrained_cfg
    side = config["input_size"][-1] if config.get("fixed_input_size") else 64
    return model.eval(), {"x": torch.randn(2, 3, side, side)}


def difference_from_eager(model, inputs, **options):
    """None if they agree. Also returns the compiled model.

    A deep model can blow up float32's rounding, so a difference counts only if float64 has it too.
    """
    fault, watched = _difference(model, inputs, options)
    if fault:
        wide = _pytree.tree_map_only(torch.Tensor, _widened, inputs)
        fault, _ = _difference(model.double(), wide, options)
    return fault, watched


def _widened(tensor):
    return tensor.double() if tensor.is_floating_point() else tensor


def _difference(model, inputs, options):
    torch.compiler.reset()
    compiled = copy.deepcopy(model)
    compiled.forward = watched = Watched(compiled.forward, **options)
    for scenario in (scenarios.forward, scenarios.backward):
        try:
            expected = scenario(model, inputs)
        except Exception as failure:
            raise NotRun(failure) from failure
        # PyTorch's tracer gives zeros to weights that the loss does not reach, and eager nothing.
        found = scenario(compiled, inputs)
        found = {name: one for name, one in found.items() if name in expected or one[:-1].any()}
        if fault := compare.difference(found, expected):
            return f"{scenario.__name__}: {fault}", watched
    return None, watched
