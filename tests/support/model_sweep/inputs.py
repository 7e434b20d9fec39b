"""Inputs for any model, guessed from the arguments of its `forward`."""

import inspect
import itertools
import re

import torch

from tests.support.model_sweep.configs import WIDTH
from tests.support.model_sweep.special_cases import INPUTS

BATCH, TOKENS, DECODER_TOKENS, FRAMES = 2, 14, 9, 72
_MASK = re.compile(r"(attention|features?|padding)_mask$")
_COUNT_OF_FEATURES = re.compile(
    r"(?i)(image|multimodal|audio).*features:? (?:torch.Size\(\[)?(\d+)"
)


def guesses(kind, model):
    """Inputs that the model may take. Those that reach more of it come first."""
    takes = inspect.signature(model.forward).parameters
    text = _text(model.config, takes)
    if kind in INPUTS:
        text = {name: value for name, value in (text | INPUTS[kind]()).items() if value is not None}
        yield _with_placeholders(model, text, takes)
        return
    images, sounds = (list(media(model.config, takes)) for media in (_images, _sounds))
    both = [image | sound for image, sound in itertools.product(images, sounds)]
    for media in [*both[:24], *images, *sounds, {}]:
        inputs = {name: value for name, value in (text | media).items() if name in takes}
        if inputs:
            yield _with_placeholders(model, inputs, takes)


def padded(inputs, side):
    """Turns one end of the last row into padding. None if the inputs have no mask."""
    masks = {name: inputs[name].clone() for name in inputs if _MASK.search(name)}
    masks = {name: mask for name, mask in masks.items() if mask.dim() == 2}
    if "input_ids" in inputs:
        # Padding in sound would change how many placeholders the text needs.
        masks = {name: mask for name, mask in masks.items() if not re.search("feat|padd", name)}
    for mask in masks.values():
        count = min(mask.shape[1] // 4, 3) if "input_ids" in inputs else mask.shape[1] // 4
        mask[-1, slice(count) if side == "left" else slice(mask.shape[1] - count, None)] = 0
    return inputs | masks if masks else None


def _field(config, part, *names, default=None):
    """The first of the named fields, in the part's configuration or else the model's."""
    parts = [getattr(config, name) for name in config.sub_configs if re.search(part, name)]
    found = (getattr(where, name, None) for where in [*parts, config] for name in names)
    return next((value for value in found if value is not None), default)


def _ones(*shape):
    return torch.ones(shape, dtype=torch.long)


def _text(config, takes):
    top = min(_field(config, "text|decoder", "vocab_size", default=100), 100)
    text = {}
    if "input_ids" in takes:
        text["input_ids"] = torch.randint(min(top // 2, 20), top, (BATCH, TOKENS))
    elif "inputs_embeds" in takes and not re.search("pixel|input_[fv]|patches", " ".join(takes)):
        text["inputs_embeds"] = torch.randn(
            BATCH, TOKENS, _field(config, "text", "hidden_size", default=64)
        )
    if text:
        text["attention_mask"] = _ones(BATCH, TOKENS)
    if "qformer_input_ids" in takes:
        text["qformer_input_ids"] = text["input_ids"][:, :6]
    if "decoder_input_ids" in takes:
        text["decoder_input_ids"] = torch.randint(min(top // 2, 20), top, (BATCH, DECODER_TOKENS))
        text["decoder_attention_mask"] = _ones(BATCH, DECODER_TOKENS)
    return {name: value for name, value in text.items() if name in takes}


def _side(size):
    return size if isinstance(size, int) else size[-1]


def _images(config, takes):
    def field(*names, default):
        return _field(config, "vision|visual|image|vit|backbone|encoder", *names, default=default)

    patch = _side(field("patch_size", "spatial_patch_size", default=16))
    channels = field("num_channels", default=3)
    size = field("image_size", "img_size", default=64)
    size = size if isinstance(size, (list, tuple)) else (size, size)
    name = next(
        (n for n in ("pixel_values", "pixel_values_videos", "hidden_states") if n in takes), None
    )
    grid_name = next((n for n in ("image_grid_thw", "grid_thw") if n in takes), None)
    if grid_name:
        grid = {grid_name: torch.tensor([[1, 4, 4]] * BATCH)}
        grid |= {
            size: 2 * _ones(BATCH) for size in {"merge_sizes", "image_merge_sizes"} & set(takes)
        }
        frames = field("temporal_patch_size", "patch_temporal", default=1)
        yield grid | {name: torch.randn(BATCH * 16, 3 * frames * patch * patch)}
        yield grid | {name: torch.randn(BATCH * 16, 3, patch, patch)}
        yield grid | {name: torch.randn(BATCH * 16, 3 * 2 * patch * patch)}
        yield grid | {name: torch.randn(BATCH, 16, 3 * frames * patch * patch)}
        yield grid | {name: torch.randn(1, BATCH * 16, 3, patch, patch)}
    elif name and name != "hidden_states":
        patches = {name: torch.randn(BATCH, 36, 3 * patch * patch)}
        if "spatial_shapes" in takes:
            shapes = torch.tensor([[6, 6]] * BATCH)
            yield patches | {"spatial_shapes": shapes, "pixel_attention_mask": _ones(BATCH, 36)}
        for positions in {"image_position_ids", "pixel_position_ids"} & set(takes):
            grid = torch.cartesian_prod(torch.arange(6), torch.arange(6))
            yield patches | {positions: grid.expand(BATCH, -1, -1)}
        if "target_sizes" in takes:
            strip = torch.randn(1, 3, patch, BATCH * 64 * patch)
            yield {name: strip, "target_sizes": torch.tensor([[8, 8]] * BATCH, dtype=torch.int32)}
        sizes = {"image_sizes": torch.tensor([size] * BATCH)} if "image_sizes" in takes else {}
        frames = field("num_frames", "frames_per_clip", default=2)
        for leading in ([], [1], [frames], [2]):
            images = {name: torch.randn(BATCH, *leading, channels, *size)}
            yield from [images, images | sizes] if sizes else [images]


def _sounds(config, takes):
    def masks(length):
        names = ["input_features_mask", "feature_attention_mask", "padding_mask"]
        names += [] if "input_ids" in takes else ["attention_mask"]
        return {name: _ones(BATCH, length) for name in names if name in takes}

    def field(*names, default):
        return _field(config, "audio|encoder|speech", *names, default=default)

    if "input_features" in takes:
        names = ("num_mel_bins", "feature_projection_input_dim", "input_feat_per_channel")
        bins = field(
            *names, "input_feat_size", "input_dim", "input_size", "feature_size", default=80
        )
        fixed = 2 * field("max_source_positions", default=FRAMES // 2)
        bins *= field("num_stacked_frames", default=1)
        for frames in dict.fromkeys([FRAMES, 200, fixed]):
            yield masks(frames) | {"input_features": torch.randn(BATCH, frames, bins)}
            yield masks(frames) | {"input_features": torch.randn(BATCH, bins, frames)}
    if "input_values" in takes:
        yield masks(6400) | {"input_values": torch.randn(BATCH, 6400)}
        yield masks(19200) | {"input_values": torch.randn(BATCH, 1, 19200)}
        yield {"input_values": torch.randn(BATCH, 1, 19200)}


def _with_placeholders(model, inputs, takes):
    """Puts a placeholder in the text for each feature of an image or sound.

    The count depends on the whole tower, so it is read from the model's complaint.
    """
    tokens = {}
    if any(re.search("pixel|image|patches", name) for name in inputs):
        tokens["image"] = _field(model.config, "text", "image_token_id", "image_token_index")
    if any(re.search("input_features|input_values|audio", name) for name in inputs):
        tokens["audio"] = _field(model.config, "text", "audio_token_id", "audio_token_index")
    counts = {medium: 1 for medium, token in tokens.items() if token is not None}
    if "input_ids" not in inputs or not counts or "image_embeds_position_mask" in inputs:
        return inputs

    for _ in range(len(counts) + 1):
        middle = torch.tensor([tokens[medium] for medium in counts for _ in range(counts[medium])])
        text = inputs["input_ids"]
        text = torch.cat([text[:, :5], middle.expand(len(text), -1), text[:, 5:]], 1)
        filled = inputs | {"input_ids": text, "attention_mask": torch.ones_like(text)}
        for name in {"mm_token_type_ids", "moe_mm_token_type_ids", "token_type_ids"} & set(takes):
            filled[name] = (text == tokens.get("image", -1)).long()
        try:
            with torch.no_grad():
                model(**filled)
        except Exception as complaint:
            found = _COUNT_OF_FEATURES.search(str(complaint))
            medium = "audio" if found and found[1].lower() == "audio" else "image"
            if found and medium in counts:
                count = max(int(found[2]) // len(text), 1)
                counts_elements = count > WIDTH and count % WIDTH == 0
                counts[medium] = count // WIDTH if counts_elements else count
                continue
        break
    return filled
