"""Refusing, as it is loaded, a model that cannot run on our attention."""

import functools
import importlib
import importlib.util
import sys
from collections.abc import Iterator, Sequence
from types import ModuleType
from typing import NoReturn, Protocol

import torch

from hipdnn_py.errors import ErrorCode, refuse

NAME = "hipdnn"

# Source files of the models, and their configurations, that support only `eager`. It never reads a
# layer's `is_causal`, so theirs can be wrong.
EAGER_ONLY_SOURCES: set[str] = set()

# Model types that accept `sdpa`, but keep a custom attention function from doing its work.
_UNSUPPORTED_TYPES = {
    "minimax_m3_vl_text": "its sparse layers give custom attention block numbers, and no mask",
    "rag": "it does not pass the name on to its question encoder and its generator",
}


class Config(Protocol):
    model_type: str
    sub_configs: dict[str, type]
    _attn_implementation: str | None


class Model(Protocol):
    config: Config
    _supports_flash_attn: bool


@functools.cache
def check_models_as_they_load() -> None:
    """Transformers accepts a registered name for any model, and has no hook to say otherwise.

    So this wraps the method that every model, and every model inside another, calls with the name.
    """
    base = importlib.import_module("transformers").PreTrainedModel
    choose = base.get_correct_attn_implementation

    @functools.wraps(choose)
    def choose_and_check(model: Model, *args: object, **kwargs: object) -> str:
        chosen: str = choose(model, *args, **kwargs)
        if chosen == NAME:
            _check(model, base)
        return chosen

    base.get_correct_attn_implementation = choose_and_check


def _check(model: Model, base: type) -> None:
    name = type(model).__name__
    if reason := _UNSUPPORTED_TYPES.get(model.config.model_type):
        _refuse(name, reason)

    classes = [cls for cls in type(model).__mro__ if issubclass(cls, base) and cls is not base]
    sources = [sys.modules[cls.__module__] for cls in classes if cls.__module__ in sys.modules]
    if _has_only_own_attention(sources, model.config):
        _refuse(name, "it has attention code of its own, and would never call ours")
    for part in _parts(model.config):
        if part._attn_implementation == NAME and _has_only_own_attention(_sources_of(part), part):
            part._attn_implementation = "eager"

    for source in sources:
        _refuse_layers_chosen_by_name(source)
        models = _classes_defined_in(source, base)
        flags = ("_supports_sdpa", "_supports_flash_attn")
        if not any(getattr(cls, flag) for cls in models for flag in flags):
            EAGER_ONLY_SOURCES.add(source.__name__)
            EAGER_ONLY_SOURCES.add(source.__name__.replace(".modeling_", ".configuration_"))


def _has_only_own_attention(sources: Sequence[ModuleType], config: Config) -> bool:
    """A mistake here costs no wrong number, since such code gets the masks that `eager` gets."""
    layers = [cls for source in sources for cls in _classes_defined_in(source, torch.nn.Module)]
    if not any("Attention" in layer.__name__ for layer in layers):
        return False
    interface = importlib.import_module("transformers").AttentionInterface
    everywhere = [*sources, *(source for part in _parts(config) for source in _sources_of(part))]
    members = (member for source in everywhere for member in vars(source).values())
    return not any(isinstance(member, interface) for member in members)


def _parts(config: Config) -> Iterator[Config]:
    """The configurations inside this one, such as a vision tower's, at any depth."""
    for name in config.sub_configs:
        if (part := getattr(config, name, None)) is not None:
            yield part
            yield from _parts(part)


def _sources_of(config: Config) -> list[ModuleType]:
    """The file of the configuration's models, if it has the usual name."""
    name = type(config).__module__.replace(".configuration_", ".modeling_")
    exists = name in sys.modules or importlib.util.find_spec(name)
    return [importlib.import_module(name)] if exists else []


def _classes_defined_in(source: ModuleType, base: type) -> list[type]:
    members = vars(source).values()
    classes = [cls for cls in members if isinstance(cls, type) and issubclass(cls, base)]
    return [cls for cls in classes if cls.__module__ == source.__name__]


def _refuse_layers_chosen_by_name(source: ModuleType) -> None:
    """Some layers look their class up in a table, by the name of the attention.

    The refusal goes in the table, so that the file's other models stay usable.
    """
    for table in vars(source).values():
        layer = table.get("eager") if isinstance(table, dict) else None
        if isinstance(layer, type) and issubclass(layer, torch.nn.Module):
            table[NAME] = functools.partial(_refuse_layer, layer.__name__)


def _refuse_layer(layer: str, config: Config, *args: object, **kwargs: object) -> NoReturn:
    reason = f"its layer {layer} has attention code of its own, and would never call ours"
    _refuse(f"A model of type {config.model_type}", reason)


def _refuse(model: str, reason: str) -> NoReturn:
    refuse(
        f'{model} cannot use attn_implementation="{NAME}": {reason}. Load it without that '
        "argument. For a model of several parts, name those that can, as in "
        f'attn_implementation={{"text_config": "{NAME}"}}',
        ErrorCode.GRAPH_NOT_SUPPORTED,
    )
