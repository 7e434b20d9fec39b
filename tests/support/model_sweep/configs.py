"""A tiny configuration of any model type, made by shrinking its default."""

import copy
import importlib
import inspect
import re

import transformers
from transformers.models.auto import configuration_auto

from tests.support.model_sweep.special_cases import FIELDS, NO_DEFAULTS, RESNET, Tiny

TYPES = sorted(configuration_auto.CONFIG_MAPPING_NAMES)
WIDTH, HEADS, VOCABULARY, WINDOW = 64, 2, 400, 5
FIRST_SPECIAL_TOKEN = 200

_LAYERS = re.compile(r"(^|_)(layers?|depth|num_blocks)$")
_NOT_LAYERS = re.compile(r"feature|extract|select|dense|shared|nextn|mtp|window|every|conv|_per_")
_TOKEN = re.compile(r"token_(id|index|ids)$|_token$|^pad_index$|^padding_idx$")
# The first pattern that matches a field's name gives the most that the field may be.
_LIMITS = {
    r"vocab_size|vocab$": VOCABULARY,
    r"(sliding_window(_size)?|attention_(chunk|window)_size|keep_window_size)$": WINDOW,
    r"^(index_topk|indexer_budget|local_attention|mamba_chunk_size|mamba_d_state)$": 8,
    r"experts_per_tok|^moe_(top_?)?k$|^top_k_experts$": 2,
    r"^(n_group|topk_group|num_expert_group|mamba_n_groups)$": 1,
    r"(num|n)_.*experts$|expert_num$": 4,
    r"max_position_embeddings$|^max_seq_len$|^model_max_length$": 512,
    r"^max_source_positions$": 36,
    r"^mm_tokens_per_image$": 4,
    r"^num_filters$": 4,
    r"^(num_queries|num_denoising)$": 10,
    r"^(num_frames|frames_per_clip)$": 2,
}
_WIDTH_LIMITS = {
    r"^mamba_n(um)?_heads$": 4,
    r"head_?dim$|head_size$|(^|_)(d|dim)_head$|^(d_kv|kv_channels)$": WIDTH // HEADS,
    r"heads?$": HEADS,
    r"^rotary_dim$": WIDTH // HEADS // 2,
    r"(hidden|intermediate|embed|embedding|ffn|proj|projection|output|mlp)_(size|dim)": WIDTH,
    r"^(d_model|d_ff|dff|d_inner|dim|dim_ff|n_embd|emb_dim|project_dim|lru_width)$": WIDTH,
    r"^(upsample_groups|codebook_dim|condition_dim)$": WIDTH,
    r"feedforward|linear_units$|expert_dim$|_rank$": WIDTH,
}
# Fields that match a pattern, but are tied to one that does not.
_KEPT = re.compile(r"qk_|^(swa_)?v_head|index.*head_dim")
# Some defaults leave these as None, though the model needs them.
_NEEDED = {
    **{"vocab_size": VOCABULARY, "num_key_value_heads": HEADS, "prediction_length": 4},
    **{"num_experts_per_tok": 2, "n_routed_experts": 4, "n_shared_experts": 1},
}
# What to shrink, in the order of trial. Some fields are tied to the depth or width in unknown ways.
CUTS = [("depth", "width"), ("width",), ("depth",), ()]


def modeling_file(config_class):
    name = config_class.__module__.replace("configuration_", "modeling_")
    return importlib.import_module(name) if importlib.util.find_spec(name) else None


def tiny_config(kind, cuts):
    config_class = transformers.CONFIG_MAPPING[kind]
    defaults = {"model_type": kind} if kind in NO_DEFAULTS else config_class().to_dict()
    return config_class(**_shrunk(defaults | {"model_type": config_class.model_type}, cuts, {}))


def _shrunk(fields, cuts, special_tokens):
    kind = fields.get("model_type")
    if kind == "timm_backbone" and "resnet" in (fields.get("backbone") or ""):
        return RESNET | {"out_indices": fields.get("out_indices") or [4]}
    small = {
        name: _shrunk_field(str(name), value, cuts, special_tokens)
        for name, value in fields.items()
    }
    if "depth" in cuts:
        _keep_a_layer_of_each_kind(small)
    if "width" in cuts:
        _fit_heads(fields, small)
    patch, side = fields.get("patch_size"), fields.get("image_size")
    if type(patch) is type(side) is int and patch >= 8 and cuts:
        small["image_size"] = min(side, 4 * patch)
    elif type(side) is int and patch is None and "depths" not in fields and cuts:
        small["image_size"] = min(side, 128)
    return _updated(small, FIELDS.get(kind, {}), cuts)


def _fit_heads(fields, small):
    if "qk_rope_head_dim" in fields and "head_dim" in fields:
        small["head_dim"] = fields["head_dim"]
    if fields.get("num_key_value_heads") not in (None, fields.get("num_attention_heads")):
        small["num_key_value_heads"] = 1
    # Models for video share a head's frequencies between time, height and width.
    kind, rope = fields.get("model_type"), small.get("rope_parameters") or {}
    if kind in TYPES and "vision" not in kind and "rope_theta" in rope:
        source = modeling_file(transformers.CONFIG_MAPPING[kind])
        if source and "mrope_section" in inspect.getsource(source):
            head_dim = small.get("head_dim") or WIDTH // HEADS
            pairs = int(head_dim * rope.get("partial_rotary_factor", 1)) // 2
            rope["mrope_section"] = [pairs // 4, pairs // 4, pairs // 2]


def _updated(fields, changes, cuts):
    for name, value in changes.items():
        if isinstance(value, Tiny):
            fields[name] = _updated(tiny_config(value.kind, cuts).to_dict(), value.fields, cuts)
        elif isinstance(value, dict) and isinstance(fields.get(name), dict):
            fields[name] = _updated(fields[name], value, cuts)
        else:
            fields[name] = copy.deepcopy(value)
    return fields


def _shrunk_field(name, value, cuts, special_tokens):
    if isinstance(value, dict):
        return _shrunk(value, cuts, special_tokens)
    is_list = isinstance(value, (list, tuple))
    if is_list and (_TOKEN.search(name) or name.endswith("intermediate_size")):
        return [_shrunk_field(name, item, cuts, special_tokens) for item in value]
    if name == "decoder_in_channels" and "width" in cuts:
        return [WIDTH] * len(value)
    if name == "depths" and is_list and "depth" in cuts:
        return [min(depth, 2) for depth in value]
    if value is None:
        return _NEEDED.get(name) if "width" in cuts else None
    if type(value) is not int:
        return value
    if _TOKEN.search(name):
        if value < FIRST_SPECIAL_TOKEN:
            return value
        return special_tokens.setdefault(value, FIRST_SPECIAL_TOKEN + len(special_tokens))
    limits = _LIMITS | _WIDTH_LIMITS if "width" in cuts and not _KEPT.search(name) else _LIMITS
    matches = (limit for pattern, limit in limits.items() if re.search(pattern, name))
    return min(value, next(matches, value))


def _keep_a_layer_of_each_kind(fields):
    for name, count in list(fields.items()):
        is_count = type(count) is int and _LAYERS.search(str(name)) and not _NOT_LAYERS.search(name)
        if not is_count or count <= 2:
            continue
        lists = {
            field: value
            for field, value in fields.items()
            if isinstance(value, (list, tuple)) and len(value) == count
            if "layer" in field or count > 8
        }
        first_of_kind = {}
        for layer in range(count):
            first_of_kind.setdefault(str([kinds[layer] for kinds in lists.values()]), layer)
        kept = sorted(first_of_kind.values())[:4] if len(first_of_kind) > 1 else [0, 1]
        fields[name] = len(kept)
        fields.update({field: [kinds[i] for i in kept] for field, kinds in lists.items()})
        if name != "num_hidden_layers":
            continue
        if changes := {int(i): c for i, c in (fields.get("per_layer_config") or {}).items()}:
            fields["per_layer_config"] = {kept.index(i): changes[i] for i in kept if i in changes}
        if stages := len(fields.get("out_features") or ()):  # A backbone's outputs.
            fields[name] = max(stages, 2)
            fields.update(out_features=None, out_indices=[*range(1, fields[name] + 1)][-stages:])
