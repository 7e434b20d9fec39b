"""The zoo's models at their published sizes, each with a batch that one GPU might train on.

The libraries' default configurations have those sizes, except where others are given here.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import diffusers
import timm
import torch
import transformers
from torch import nn


class Model(NamedTuple):
    name: str
    network: nn.Module
    run: Callable[[nn.Module], object]
    dtype: str = "bfloat16"  # A type in which it is commonly run.
    channels_first: bool = True


def _transformer(kind: str, auto_class: str = "AutoModel", **sizes: object) -> nn.Module:
    config = transformers.AutoConfig.for_model(kind, **sizes)
    network: nn.Module = getattr(transformers, auto_class).from_config(config)
    return network


def _tokens(*dims: int) -> torch.Tensor:
    return torch.zeros(dims, dtype=torch.int64)


def language() -> Iterator[Model]:
    def decoder(name: str, kind: str, batch: int, length: int, **sizes: object) -> Model:
        network = _transformer(kind, "AutoModelForCausalLM", **sizes)
        return Model(name, network, lambda network: network(_tokens(batch, length)))

    yield decoder("Llama 2 7B", "llama", 2, 4096)
    yield decoder("Mistral 7B", "mistral", 2, 4096, sliding_window=None)
    yield decoder("Phi-3 mini", "phi3", 2, 4096)
    yield decoder("Gemma 7B", "gemma", 1, 4096)
    widths = {"hidden_size": 3584, "intermediate_size": 18944, "vocab_size": 152064}
    heads = {"num_attention_heads": 28, "num_key_value_heads": 4}
    yield decoder("Qwen2.5 7B", "qwen2", 4, 2048, **widths, **heads)
    yield decoder("GPT-2", "gpt2", 16, 1024)
    # Its first layers have latent attention and no experts.
    yield decoder("DeepSeek-V3", "deepseek_v3", 1, 4096, num_hidden_layers=1)
    bert = _transformer("bert", "AutoModelForMaskedLM")
    yield Model("BERT base", bert, lambda network: network(_tokens(32, 512)), "float16")
    t5, texts = _transformer("t5", "AutoModelForSeq2SeqLM"), _tokens(32, 512)
    yield Model("T5 small", t5, lambda network: network.encoder(texts))  # type: ignore[operator]


def vision() -> Iterator[Model]:
    timm.layers.set_fused_attn(True, experimental=True)  # Or Swin spells its attention out.
    for name, batch, size in (
        ("resnet50", 128, 224),
        ("resnext50_32x4d", 128, 224),
        ("efficientnet_b0", 128, 224),
        ("mobilenetv2_100", 128, 224),
        ("convnext_tiny", 128, 224),
        ("swin_tiny_patch4_window7_224", 128, 224),
        ("vit_base_patch16_224", 128, 224),
        ("vit_large_patch14_dinov2", 8, 518),
        ("vit_so400m_patch14_siglip_384", 16, 384),
    ):
        run = _called_with(torch.empty(batch, 3, size, size))
        yield Model(name, timm.create_model(name), run, channels_first=False)


def speech() -> Iterator[Model]:
    mels, text = torch.empty(32, 80, 3000), _tokens(32, 448)
    whisper = _transformer("whisper", "AutoModelForSpeechSeq2Seq")
    yield Model("Whisper tiny", whisper, _called_with(mels, decoder_input_ids=text), "float16")
    ten_seconds = torch.empty(16, 160_000)
    yield Model("wav2vec 2.0 base", _transformer("wav2vec2"), _called_with(ten_seconds), "float32")


def diffusion() -> Iterator[Model]:
    unet = diffusers.UNet2DConditionModel(cross_attention_dim=768)
    run = _called_with(torch.empty(8, 4, 64, 64), torch.empty(8), torch.empty(8, 77, 768))
    yield Model("Stable Diffusion 1.5", unet, run, "float16")

    vae = diffusers.AutoencoderKL(
        down_block_types=("DownEncoderBlock2D",) * 4,
        up_block_types=("UpDecoderBlock2D",) * 4,
        block_out_channels=(128, 256, 512, 512),
        layers_per_block=2,
    )
    run = _called_with(torch.empty(4, 4, 64, 64))
    yield Model("Stable Diffusion's decoder", vae.decoder, run, "float16")

    run = _called_with(
        hidden_states=torch.empty(1, 4096, 64),
        encoder_hidden_states=torch.empty(1, 512, 4096),
        pooled_projections=torch.empty(1, 768),
        timestep=torch.empty(1),
        img_ids=torch.empty(4096, 3),
        txt_ids=torch.empty(512, 3),
    )
    yield Model("FLUX.1", diffusers.FluxTransformer2DModel(), run)


def video() -> Iterator[Model]:
    clips = torch.empty(16, 16, 3, 224, 224)
    yield Model("VideoMAE base", _transformer("videomae"), _called_with(clips))
    run = _called_with(torch.empty(1, 16, 9, 60, 104), torch.empty(1), torch.empty(1, 512, 4096))
    yield Model("Wan 2.1 14B", diffusers.WanTransformer3DModel(), run)
    run = _called_with(torch.empty(1, 16, 2, 60, 90))
    yield Model("CogVideoX's decoder", diffusers.AutoencoderKLCogVideoX().decoder, run)


def _called_with(*arguments: object, **keywords: object) -> Callable[[nn.Module], object]:
    return lambda network: network(*arguments, **keywords)


FIELDS = (language, vision, speech, diffusion, video)
