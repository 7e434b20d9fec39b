"""A tiny model of any type, with weights that let a fault in its attention show."""

import re

import torch
import transformers
from transformers.models.auto import modeling_auto

from tests.support.model_sweep.configs import modeling_file, tiny_config

# The classes that run the most of a model come first.
_TASKS = [
    *("MULTIMODAL_LM", "IMAGE_TEXT_TO_TEXT", "SEQ_TO_SEQ_CAUSAL_LM", "SPEECH_SEQ_2_SEQ"),
    *("MASKED_LM", "CAUSAL_LM"),
]


def model_class(kind):
    """None for a type with no model class, such as one that configures a part of another."""
    config_class = transformers.CONFIG_MAPPING[kind]
    source = modeling_file(config_class)
    tables = [f"MODEL_FOR_{task}_MAPPING_NAMES" for task in _TASKS] + ["MODEL_MAPPING_NAMES"]
    tables += [name for name in vars(modeling_auto) if re.fullmatch(r"MODEL_\w+_NAMES", name)]
    listed = []
    for table in tables:
        if names := getattr(modeling_auto, table).get(kind):
            name = names if isinstance(names, str) else names[0]
            listed.append(getattr(source, name, None) or getattr(transformers, name))
    fitting = [cls for cls in listed if issubclass(config_class, cls.config_class)]
    unlisted = [
        cls
        for cls in (vars(source).values() if source else ())
        if isinstance(cls, type) and issubclass(cls, transformers.PreTrainedModel)
        if cls.config_class is config_class and "forward" in vars(cls)
    ]
    return next(iter(fitting + unlisted + listed), None)


def build(kind, cuts, attention, device="cpu"):
    torch.manual_seed(0)
    with torch.device(device):
        model = model_class(kind)._from_config(
            tiny_config(kind, cuts), attn_implementation=attention, dtype=torch.float32
        )
    return model.eval()


@torch.no_grad()
def sharpen(model):
    """Default weights are so small that attention is near uniform, and many gates start shut."""
    torch.manual_seed(0)
    for name, buffer in model.named_buffers():
        if name.endswith(("embed_sum", "codebook.embed")):
            buffer.normal_()
    for layer in model.modules():
        for name, weights in layer.named_parameters(recurse=False):
            if not weights.is_floating_point() or not weights.numel():
                continue
            if isinstance(layer, torch.nn.Embedding):
                weights.normal_()
            elif weights.dim() >= 2 and "Norm" not in type(layer).__name__:
                inputs = weights[0].numel() if "Conv" in type(layer).__name__ else weights.shape[-1]
                weights.normal_(std=inputs**-0.5)
            elif "bias" not in name and not 0.1 < weights.abs().max() < 100:
                weights.uniform_(0.3, 0.7)
            else:
                weights.add_(torch.randn_like(weights), alpha=0.1)
