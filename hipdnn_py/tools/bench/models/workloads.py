"""Public models with random weights, and one step of each. The transformers have fewer layers."""

import enum
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import attrs
import torch
from torch import nn
from torch.nn import functional

from hipdnn_py.tools.bench.models.diffusion import DiffusionTransformer

if TYPE_CHECKING:
    import transformers

Forward = Callable[..., torch.Tensor]

_LAYERS = 4
_IMAGE_CLASSES = 1000
_LLAMA_VOCABULARY = 128256


class Task(str, enum.Enum):
    TRAINING = "training"  # Both passes under autocast, with float32 weights and no optimizer.
    INFERENCE = "inference"  # The forward pass, with bfloat16 weights.
    DECODE = "decode"  # One more token for each sequence of a static cache, in CUDA graphs.


@attrs.frozen
class Workload:
    model: str
    task: Task
    batch: int
    length: int  # In tokens, or in pixels along a side.
    has_dropout: bool = False

    @property
    def label(self) -> str:
        return f"{self.model} B{self.batch} S{self.length}"


class Setup(NamedTuple):
    model: nn.Module
    forward: Forward  # It is what gets compiled, and gives the loss or the prediction.
    inputs: list[torch.Tensor]
    rewind: Callable[[], None] = lambda: None  # Undoes what a step has changed.


def config_of(model: str) -> "transformers.PreTrainedConfig":
    import transformers

    if model == "llama":  # The widths of Llama 3.2 1B.
        config = transformers.AutoConfig.for_model(
            "llama",
            vocab_size=_LLAMA_VOCABULARY,
            hidden_size=2048,
            intermediate_size=8192,
            num_attention_heads=32,
            num_key_value_heads=8,
            max_position_embeddings=131072,
        )
    else:
        config = transformers.AutoConfig.for_model(model)
    config.num_hidden_layers, config.use_cache = _LAYERS, False
    return config


def _language_model(workload: Workload) -> Setup:
    import transformers

    config = config_of(workload.model)
    is_causal = workload.model != "bert"
    kind = transformers.AutoModelForCausalLM if is_causal else transformers.AutoModelForMaskedLM
    model = kind.from_config(config)  # type: ignore[no-untyped-call]
    tokens = torch.randint(config.vocab_size, (workload.batch, workload.length))
    if workload.task is Task.TRAINING:
        return Setup(model, lambda tokens: model(tokens, labels=tokens).loss, [tokens])
    if workload.task is Task.INFERENCE:
        options = {"logits_to_keep": 1} if is_causal else {}
        return Setup(model, lambda tokens: model(tokens, **options).logits, [tokens])

    cache = transformers.StaticCache(config, max_cache_len=workload.length)

    def decode(tokens: torch.Tensor) -> torch.Tensor:
        output = model(tokens, cache=cache, use_cache=True, logits_to_keep=1)
        logits: torch.Tensor = output.logits
        return logits

    def rewind() -> None:
        """The first call fills the cache, in the type that the model has by then."""
        if cache.is_initialized:
            cache.crop(-1)
        else:
            decode(tokens[:, :-1])

    return Setup(model, decode, [tokens[:, -1:].clone()], rewind)


def _image_model(workload: Workload) -> Setup:
    import timm

    model = timm.create_model(workload.model).to(memory_format=torch.channels_last)
    images = torch.randn(workload.batch, workload.length, workload.length, 3).permute(0, 3, 1, 2)
    if workload.task is not Task.TRAINING:
        return Setup(model, lambda images: model(images), [images])
    labels = torch.randint(_IMAGE_CLASSES, (workload.batch,))
    return Setup(model, lambda images: functional.cross_entropy(model(images), labels), [images])


def _diffusion_model(workload: Workload) -> Setup:
    width = 1152  # That of DiT-XL.
    model = DiffusionTransformer(_LAYERS, width, heads=16)
    latents = torch.randn(workload.batch, 4, workload.length, workload.length)
    inputs = [latents, torch.randn(workload.batch, width)]
    if workload.task is not Task.TRAINING:
        return Setup(model, lambda *inputs: model(*inputs), inputs)
    noise = torch.randn(workload.batch, (workload.length // 2) ** 2, 16)
    return Setup(model, lambda *inputs: functional.mse_loss(model(*inputs).float(), noise), inputs)


# Each with its batch and its length.
_MODELS = {
    "llama": (_language_model, 2, 4096),
    "gpt2": (_language_model, 16, 1024),
    "bert": (_language_model, 32, 512),
    "vit_base_patch16_224": (_image_model, 128, 224),
    "resnet50": (_image_model, 128, 224),
    "efficientnet_b0": (_image_model, 128, 224),
    "dit": (_diffusion_model, 64, 32),
}
SUITES = {
    "training": [
        Workload(name, Task.TRAINING, batch, length, has_dropout=name in ("gpt2", "bert"))
        for name, (_, batch, length) in _MODELS.items()
    ],
    "inference": [
        Workload(name, Task.INFERENCE, batch, length)
        for name, (_, batch, length) in _MODELS.items()
    ],
    "decode": [Workload("llama", Task.DECODE, batch, 2048) for batch in (1, 32)],
}


class Step:
    """It returns the prediction, or the gradient of the first weight, which all layers affect.

    Every step of a workload has the same weights and inputs.
    """

    def __init__(
        self,
        workload: Workload,
        device: torch.device,
        compiler: Callable[[Forward], Forward] = lambda forward: forward,
        dtype: torch.dtype = torch.bfloat16,
    ) -> None:
        torch.manual_seed(0)
        with device:
            model, forward, inputs, self._rewind = _MODELS[workload.model][0](workload)
        for layer in model.modules():
            if isinstance(layer, nn.Dropout) and not workload.has_dropout:
                layer.p = 0.0
        self._is_training = workload.task is Task.TRAINING
        self._is_decoding = workload.task is Task.DECODE
        self._autocast = torch.autocast(device.type, torch.bfloat16, dtype is torch.bfloat16)
        if not self._is_training:
            for weight in model.parameters():  # As when it is loaded, RoPE's table stays float32.
                weight.data = weight.data.to(dtype)
            inputs = [one.to(dtype) if one.is_floating_point() else one for one in inputs]
        self._model, self._inputs = model.train(self._is_training), inputs
        self._forward = compiler(forward)

    def __call__(self) -> torch.Tensor:
        if self._is_decoding:  # Only it has CUDA graphs, and the call imports much of Inductor.
            torch.compiler.cudagraph_mark_step_begin()  # type: ignore[no-untyped-call]
        if not self._is_training:
            with torch.no_grad():
                self._rewind()
                return self._forward(*self._inputs)
        with self._autocast:
            loss = self._forward(*self._inputs)
        return torch.autograd.grad(loss, list(self._model.parameters()), allow_unused=True)[0]
