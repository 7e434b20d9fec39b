"""What the user's call of `torch.compile`, and PyTorch's global flags, ask of a build."""

from collections.abc import Mapping
from typing import NamedTuple

import attrs
import torch

from hipdnn_py.dispatch.dispatcher import INVARIANT_TIER, Dispatcher
from hipdnn_py.dispatch.registry import default_backend
from hipdnn_py.dispatch.selection import Selector
from hipdnn_py.dispatch.target import Target, find_target
from hipdnn_py.errors import require

# Whether each tunes, and whether it uses CUDA graphs.
_MODES = {
    "default": (False, False),
    "reduce-overhead": (False, True),
    "max-autotune": (True, True),
    "max-autotune-no-cudagraphs": (True, False),
}
_OPTIONS = ["backend", "tier"]


@attrs.frozen
class Settings:
    tune: bool = False
    uses_cuda_graphs: bool = False
    backend: str | None = None
    tier: str | None = None

    @classmethod
    def of(cls, mode: str, options: Mapping[str, str]) -> "Settings":
        require(mode in _MODES, f"the mode is {mode!r}; it can be {', '.join(_MODES)}")
        for name in options:
            require(name in _OPTIONS, f"hipdnn has no option {name!r}; it has {_OPTIONS}")
        require(options.get("tier") != INVARIANT_TIER, "a compiled model is not batch-invariant")
        return cls(*_MODES[mode], options.get("backend"), options.get("tier"))

    def selector_for(self, place: torch.device | Target) -> Selector:
        target = place if isinstance(place, Target) else find_target(place)
        dispatcher = Dispatcher(self.backend or default_backend(target), target, self.tier)
        dispatcher.check_backend_and_tier()
        return Selector(dispatcher, tune=self.tune and not target.is_absent)


class Flags(NamedTuple):
    """PyTorch's global switches. As for its own ops, they count when the model runs."""

    is_deterministic: bool = False
    matmul_allows_tf32: bool = False
    convolution_allows_tf32: bool = False

    @classmethod
    def now(cls, device: torch.device) -> "Flags":
        is_deterministic = torch.are_deterministic_algorithms_enabled()
        if device.type != "cuda":
            return cls(is_deterministic)
        precisions = torch.backends.cuda.matmul, torch.backends.cudnn.conv  # type: ignore[attr-defined]
        return cls(is_deterministic, *[one.fp32_precision == "tf32" for one in precisions])
