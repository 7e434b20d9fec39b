"""The ways in which a model is run. Each gives tensors by name, to be compared."""

import inspect
from collections.abc import Callable

import attrs
import torch

from tests.support.model_sweep import inputs


@attrs.frozen
class Scenario:
    name: str
    how: Callable
    given: dict
    is_padded_on_the_left: bool = False

    def run(self, model):
        return self.how(model, self.given)


def for_model(model, plain):
    left, right = inputs.padded(plain, "left"), inputs.padded(plain, "right")
    yield Scenario("plain", forward, plain)
    if left:
        unmasked = {name: value for name, value in plain.items() if "attention_mask" not in name}
        yield Scenario("no mask", forward, unmasked)
        yield Scenario("left padding", forward, left, is_padded_on_the_left=True)
        yield Scenario("right padding", forward, right)
    yield Scenario("backward", backward, right or plain)

    is_only_text = set(plain) == {"input_ids", "attention_mask"}
    if is_only_text and "position_ids" in inspect.signature(model.forward).parameters:
        tokens = plain["input_ids"][:1]
        positions = torch.cat([torch.arange(6), torch.arange(tokens.shape[1] - 6)])[None]
        packed = {"input_ids": tokens, "position_ids": positions, "use_cache": False}
        yield Scenario("packed positions", forward, packed)

    if model.can_generate():
        is_left = not model.config.is_encoder_decoder
        prompt = (left if is_left else right) or plain
        prompt = {name: value for name, value in prompt.items() if "decoder_" not in name}
        yield Scenario("generate", generate, prompt, is_left)
        static = prompt | {"cache_implementation": "static"}
        yield Scenario("static cache", generate, static, is_left)


@torch.no_grad()
def forward(model, given):
    return _real_outputs(model, given)


def backward(model, given):
    model.zero_grad()
    outputs = [output for output in _real_outputs(model, given).values() if output.requires_grad]
    torch.manual_seed(1)
    sum(
        (o.nan_to_num(0, 0, 0) * torch.randn(o.shape).to(o.device)).sum() for o in outputs
    ).backward()
    gradients = {name: w.grad for name, w in model.named_parameters() if w.grad is not None}
    # Some gradients are zero but for rounding, so each is judged beside a share of the largest.
    floor = max(gradient.abs().max() for gradient in gradients.values() if gradient.numel()) / 100
    return {name: torch.cat([grad.flatten(), floor[None]]) for name, grad in gradients.items()}


def generate(model, given):
    torch.manual_seed(0)
    how = {"max_new_tokens": 4, "min_new_tokens": 4, "do_sample": False, "disable_compile": True}
    if model.config.is_encoder_decoder and model.generation_config.decoder_start_token_id is None:
        how["decoder_start_token_id"] = 2
    result = model.generate(**given, **how, output_logits=True, return_dict_in_generate=True)
    found = {"tokens": result.float()} if isinstance(result, torch.Tensor) else _tensors(result)
    assert found, "generate gave nothing to compare"
    return found


def each_document_alone(model, given):
    """What packed positions mean. A model that always makes a cache hides them from `eager`."""
    second = int(given["position_ids"].diff().argmin()) + 1
    parts = given["input_ids"].tensor_split([second], 1)
    first, rest = (forward(model, {"input_ids": part, "use_cache": False}) for part in parts)
    return {name: torch.cat([first[name], rest[name]], 1) for name in first}


def _real_outputs(model, given):
    """Leaves out the rows of padding, where a query may see no key and so has no right result."""
    torch.manual_seed(0)
    outputs = _tensors(model(**given))
    masks = [given[name] for name in ("attention_mask", "decoder_attention_mask") if name in given]
    for name, output in outputs.items():
        for mask in masks:
            if output.shape[:2] == mask.shape:
                outputs[name] = output[mask.bool()]
    return outputs


def _tensors(output, path="output"):
    if isinstance(output, torch.Tensor):
        return {path: output} if output.is_floating_point() and output.numel() else {}
    if isinstance(output, (list, tuple)):
        output = dict(enumerate(output))
    found = {}
    for name, item in output.items() if isinstance(output, dict) else ():
        if "attentions" not in str(name):
            found |= _tensors(item, f"{path}.{name}")
    return found
