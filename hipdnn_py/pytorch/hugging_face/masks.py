"""The masks that models get from us: eager's to the model, and a description to the kernel."""

from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

import torch

from hipdnn_py.pytorch.attending import Window
from hipdnn_py.pytorch.hugging_face import packing
from hipdnn_py.pytorch.hugging_face.loading import EAGER_ONLY_SOURCES

CAUSAL: Window = (None, 0)
# What reads no values. Most of these are what `torch.compile` asks of a tensor that it is given.
_PROPERTIES = (
    *("shape", "ndim", "dtype", "device", "layout", "requires_grad", "grad", "grad_fn", "_base"),
    *("is_cuda", "is_leaf", "is_mkldnn", "is_nested", "is_quantized", "is_sparse"),
)
_METHODS = (
    *("size", "dim", "numel", "stride", "storage_offset", "untyped_storage"),
    *("get_device", "is_floating_point", "is_conj", "is_neg", "_is_view"),
)
_READ_NO_VALUES = (
    *(getattr(torch.Tensor, name).__get__ for name in _PROPERTIES),
    *(getattr(torch.Tensor, name) for name in _METHODS),
)
_SET_REQUIRES_GRAD = torch.Tensor.requires_grad.__set__  # type: ignore[attr-defined]


class LazyMask(torch.Tensor):
    """The additive mask that `eager` would get, with values that are computed on first use.

    Our attention reads only the fields. Any other use, such as indexing or an edit, works on
    `written_out`, which is the mask from then on.
    """

    visible: torch.Tensor | None  # Boolean, and broadcast to the mask. None hides nothing.
    window: Window | None  # Keys seen before and after a query's own, aligned at the bottom right.
    lengths: tuple[int, int]  # Of the queries and the keys. It is quicker to read than `shape`.
    # Of a static cache, how many keys are in use. The window then counts from the last of those.
    used_keys: torch.Tensor | None
    documents: torch.Tensor | None  # For each token, if a query sees only its own document.
    starts: torch.Tensor | None  # Of the documents, as `packing.starts_of` gives them.
    may_be_packed: bool  # Whether nobody has looked at the positions yet.
    written_out: torch.Tensor | None

    @classmethod
    def __torch_function__(
        cls,
        func: Callable[..., object],
        types: Sequence[type],
        args: Sequence[object] = (),
        kwargs: dict[str, object] | None = None,
    ) -> object:
        # Reentrant checkpointing sets `requires_grad` to the False that it already is.
        if func in _READ_NO_VALUES or (func == _SET_REQUIRES_GRAD and not args[1]):
            return super().__torch_function__(func, types, args, kwargs)  # type: ignore[no-untyped-call]
        keywords = {name: _with_values(value) for name, value in (kwargs or {}).items()}
        return func(*map(_with_values, args), **keywords)

    def contiguous(self, *args: object, **kwargs: object) -> torch.Tensor:
        """`generate` calls this, to no purpose for a mask that has no layout yet."""
        return self if self.written_out is None else self.written_out

    def detach(self) -> torch.Tensor:
        """Activation checkpointing calls this. A lazy mask has no gradient to be detached from."""
        return self if self.written_out is None else self.written_out.detach()

    def to(self, *args: Any, **kwargs: Any) -> torch.Tensor:
        """A model that is spread over devices moves its mask for each layer, often in vain."""
        if self.written_out is None:
            probe = torch.empty(0, dtype=self.dtype, device=self.device)
            if probe.to(*args, **kwargs) is probe:
                return self
        return self.write_out().to(*args, **kwargs)

    def keep_apart(self, documents: torch.Tensor | None) -> None:
        self.documents, self.may_be_packed = documents, False
        self.starts = None if documents is None else packing.starts_of(documents)

    def write_out(self) -> torch.Tensor:
        if self.written_out is None:
            queries, keys = self.lengths
            visible = torch.ones(queries, keys, dtype=torch.bool, device=self.device)
            end = keys if self.used_keys is None else self.used_keys
            own_keys = torch.arange(-queries, 0, device=self.device)[:, None] + end
            past_own_key = torch.arange(keys, device=self.device) - own_keys
            before, after = self.window or (None, None)
            if before is not None:
                visible = visible & (past_own_key >= -before)
            if after is not None:
                visible = visible & (past_own_key <= after)
            if self.documents is not None:
                visible = visible & (
                    self.documents[:, None, :, None] == self.documents[:, None, None]
                )
            if self.visible is not None:
                visible = visible & self.visible
            lowest = torch.finfo(self.dtype).min
            hidden = torch.full(self.shape, lowest, dtype=self.dtype, device=self.device)
            self.written_out = hidden.masked_fill_(visible, 0)
        return self.written_out


def _with_values(argument: object) -> object:
    if isinstance(argument, LazyMask):
        return argument.write_out()
    if type(argument) is list or type(argument) is tuple:
        return type(argument)([_with_values(item) for item in argument])
    return argument


def make_mask(masking: ModuleType, **request: Any) -> torch.Tensor | None:
    """Takes the keywords of `masking.sdpa_mask`."""
    queries, keys = request["q_length"], request["kv_length"]
    function = request.get("mask_function", masking.causal_mask_function)
    is_full = function is masking.bidirectional_mask_function
    window = None if is_full else _window(masking, request)
    flags, documents, used_keys = request.get("attention_mask"), None, None
    if window is None and function is masking.causal_mask_function:
        window, used_keys = CAUSAL, _used_keys(request)
    elif (
        window is None
        and flags is None
        and (packed := packing.documents_and_window(masking, function))
    ):
        documents, window = packed
    is_dense = (not is_full and window is None) or (flags is not None and flags.dim() != 2)
    # Code that reads the memory directly finds NaN, and so cannot go wrong in silence.
    nan = torch.full((), torch.nan, dtype=request.get("dtype"), device=request.get("device"))

    no_skip = request | {"allow_is_causal_skip": False, "allow_is_bidirectional_skip": False}
    # A single dense row gains nothing from being lazy. And `torch.export` traces with tensors of a
    # subclass of its own, which cannot take a second one.
    if (is_dense and queries == 1) or type(nan) is not torch.Tensor:
        written_out: torch.Tensor = masking.eager_mask(**no_skip)
        return written_out

    visible = masking.sdpa_mask(**no_skip) if is_dense else _real_keys(masking, request)
    if visible is not None and used_keys is None and not (is_dense or masking.is_tracing(visible)):
        visible = None if visible.all() else visible
    if is_full and visible is None and _may_go_without(request):
        return None
    mask = nan.expand(request["batch_size"], 1, queries, keys).as_subclass(LazyMask)
    mask.visible, mask.window = visible, None if is_dense else window
    mask.lengths, mask.written_out = (queries, keys), None
    mask.used_keys = None if is_dense else used_keys
    mask.keep_apart(documents)
    # Transformers looks for documents only if there is no cache, not even an empty one.
    is_plainly_causal = not is_dense and window is not None and window[1] == 0 and flags is None
    mask.may_be_packed = (
        is_plainly_causal and documents is None and used_keys is None and queries == keys > 1
    )
    return mask


def _used_keys(request: dict[str, Any]) -> torch.Tensor | None:
    """For each sequence. None if the last query's own key is the last one."""
    used = request.get("q_offset", 0) + (request["q_length"] - request.get("kv_offset", 0))
    if not isinstance(used, torch.Tensor) and used == request["kv_length"]:
        return None
    zeros = torch.zeros(
        request["batch_size"], 1, 1, 1, dtype=torch.int32, device=request.get("device")
    )
    return zeros.add(used).int()


def _may_go_without(request: dict[str, Any]) -> bool:
    """Whether None may stand for a mask that hides nothing, as it does under `eager`.

    Some models count on that. But None leaves causality to the layers, so it is only for the models
    whose layers we never ask.
    """
    is_eager_only = type(request.get("config")).__module__ in EAGER_ONLY_SOURCES
    return is_eager_only and bool(request.get("allow_is_bidirectional_skip"))


def _window(masking: ModuleType, request: dict[str, Any]) -> Window | None:
    """The window that is the whole of the requested pattern, if there is one."""
    first_query, keys = request.get("q_offset", 0), request["kv_length"]
    if isinstance(first_query, torch.Tensor):
        return None
    if first_query + request["q_length"] != request.get("kv_offset", 0) + keys:
        return None  # A static cache has room for keys after the last query.

    # Transformers withdraws these permissions as soon as it adds anything to the plain pattern.
    is_causal = request.get("allow_is_causal_skip", True)
    is_bidirectional = request.get("allow_is_bidirectional_skip", False)
    function = request.get("mask_function", masking.causal_mask_function)
    if is_causal and function is masking.causal_mask_function:
        return CAUSAL

    size, config = request.get("local_size"), request.get("config")
    is_sliding = size is not None and size == getattr(config, "sliding_window", None)
    if size is None or not is_sliding or size == getattr(config, "attention_chunk_size", None):
        return None
    if is_causal:
        return (size - 1, 0) if size < keys else CAUSAL
    return (size, size) if is_bidirectional else None


def _real_keys(masking: ModuleType, request: dict[str, Any]) -> torch.Tensor | None:
    """A flag for each key that is not padding, if the model was given any."""
    keys, first_key = request["kv_length"], request.get("kv_offset", 0)
    flags = masking.prepare_padding_mask(request.get("attention_mask"), keys, first_key)
    if flags is None:
        return None
    real: torch.Tensor = flags[:, None, None, first_key : first_key + keys].bool()
    return real
