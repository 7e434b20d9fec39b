"""Tiny forms of public architectures, compiled and eager: their results and their gradients."""

import copy

import torch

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


def from_timm(name):
    import timm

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
    """None if they agree. Also returns the compiled model."""
    compiled = copy.deepcopy(model)
    compiled.forward = watched = Watched(compiled.forward, **options)
    for scenario in (scenarios.forward, scenarios.backward):
        try:
            expected = scenario(model, inputs)
        except Exception as failure:
            raise NotRun(failure) from failure
        if fault := compare.difference(scenario(compiled, inputs), expected):
            return f"{scenario.__name__}: {fault}", watched
    return None, watched
