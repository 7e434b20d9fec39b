"""`Graph`: a `pygraph` that takes torch tensors, and builds itself at the end of a `with` block."""

import collections
import functools
from collections.abc import Sequence
from typing import Any

import torch

from hipdnn_py.cudnn.enums import heur_mode, native_type
from hipdnn_py.cudnn.handles import Handle
from hipdnn_py.cudnn.lifecycle import pygraph
from hipdnn_py.cudnn.recorder import Recorder
from hipdnn_py.cudnn.tensors import tensor
from hipdnn_py.dtypes import PACKED_TYPES, TORCH_TYPES
from hipdnn_py.errors import require
from hipdnn_py.ir.layout import cdiv, span

# How the names of the methods start that are no ops, and are the `pygraph`'s own.
_PASSED_ON = ("tensor", "query_tensor", "get_workspace_size", "serialize", "deserialize")


class Graph:
    """A `pygraph` whose ops take torch tensors, and which builds itself as a `with` block ends.

    A tensor's key is the tensor itself, its uid, its name, or for an op's argument `node::keyword`
    or `node::position`.

    Args:
        handle: With "auto" or None, the graph runs on PyTorch's current stream.
        inputs: The keys of a call's arguments, in order.
        outputs: The keys of its results, in order.
        heuristics: The modes to build with.
        workspace_alloc: Whether a call that is given no workspace allocates one.
        **pygraph_kwargs: The other arguments of `pygraph`.
    """

    def __init__(
        self,
        *,
        handle: Handle | str | None = None,
        inputs: Sequence[object] | None = None,
        outputs: Sequence[object] | None = None,
        heuristics: Sequence[heur_mode] | None = None,
        workspace_alloc: bool = True,
        **pygraph_kwargs: Any,
    ) -> None:
        self._graph = pygraph(handle=None if handle == "auto" else handle, **pygraph_kwargs)  # type: ignore[arg-type]
        self._modes = heuristics or [heur_mode.A, heur_mode.FALLBACK]
        self._allocates_workspace, self._is_built = workspace_alloc, False
        self._arguments: dict[str, tensor] = {}
        self._results: dict[str, tensor] = {}
        self._modelled: dict[
            int, tuple[object, tensor]
        ] = {}  # By id, which the buffer keeps taken.
        self._node_names: set[str] = set()
        self._op_counts: collections.Counter[str] = collections.Counter()
        self._order: tuple[Sequence[object], Sequence[object]] | None = None
        if inputs or outputs:
            self.set_io_tuples(inputs or (), outputs or ())

    def __enter__(self) -> "Graph":
        require(not self._is_built, "the graph is already built")
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        if kind is None:
            self._graph.build(self._modes)
            self._is_built = True
            if self._order:
                self.set_io_tuples(*self._order)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        method = getattr(self._graph, name)
        if name.startswith(_PASSED_ON):
            return method
        require(hasattr(Recorder, name), f"Graph does {name} itself; use a pygraph to call it")
        return functools.partial(self._add_op, name)

    def set_io_tuples(self, inputs: Sequence[object], outputs: Sequence[object]) -> None:
        """Fixes the order of a call's arguments and results."""
        if not (isinstance(inputs, list | tuple) and isinstance(outputs, list | tuple)):
            raise ValueError("inputs and outputs must be lists or tuples")
        if self._is_built:
            inputs, outputs = ([*map(self._find, keys)] for keys in (inputs, outputs))
            self._check_order([*inputs, *outputs])
        self._order = inputs, outputs

    def __call__(
        self, *arguments: object, handle: Handle | None = None, workspace: object = None
    ) -> Any:
        """Takes the inputs in order; or a dict, which it returns with the missing results added."""
        require(self._is_built, "the graph runs only after its with block")
        require(
            self._allocates_workspace
            or workspace is not None
            or not self._graph.get_workspace_size(),
            "the graph has workspace_alloc=False, and so the call needs a workspace",
        )
        if len(arguments) == 1 and isinstance(arguments[0], dict):
            self._graph.execute(self._completed(arguments[0]), workspace, handle)
            return arguments[0]
        if self._order is None:
            raise ValueError("call set_io_tuples before passing tensors by position")
        inputs, outputs = self._order
        if len(arguments) != len(inputs):
            raise ValueError(f"the graph has {len(inputs)} inputs, and got {len(arguments)}")
        results = [self._allocated(self._find(output)) for output in outputs]
        pack = dict(zip([*inputs, *outputs], [*arguments, *results], strict=True))
        self._graph.execute(pack, workspace, handle)
        return results[0] if len(results) == 1 else results

    def _add_op(self, op: str, /, *arguments: object, **keywords: object) -> object:
        node = str(keywords.pop("name", f"{op}.{self._op_counts[op]}"))
        if node in self._node_names:
            raise ValueError(f"a node is already named {node!r}")
        self._op_counts[op] += 1
        self._node_names.add(node)
        result = getattr(self._graph, op)(
            *(self._declared(value, f"{node}::{at}") for at, value in enumerate(arguments)),
            **{key: self._declared(value, f"{node}::{key}") for key, value in keywords.items()},
            name=node,
        )
        for output in result if isinstance(result, list) else [result]:
            if output is not None:
                self._results[output.name] = output
        return result

    def _declared(self, value: object, key: str) -> object:
        if isinstance(value, tuple):
            return tuple(self._declared(member, f"{key}::{at}") for at, member in enumerate(value))
        if hasattr(value, "__dlpack__"):
            if id(value) not in self._modelled:
                self._modelled[id(value)] = value, self._graph.tensor_like(value)
            value = self._modelled[id(value)][1]
        if isinstance(value, tensor):
            self._arguments[key] = value
        return value

    def _lookup(self, key: object) -> tensor | None:
        if isinstance(key, tensor):
            return key
        if isinstance(key, int):
            return self._graph.tensors_by_uid.get(key)
        if not isinstance(key, str):
            return self._modelled.get(id(key), (None, None))[1]
        named = (one for one in self._graph.tensors_by_uid.values() if one.name == key)
        return self._arguments.get(key) or self._results.get(key) or next(named, None)

    def _find(self, key: object) -> tensor:
        if (found := self._lookup(key)) is None:
            what = repr(key) if isinstance(key, int | str) else f"this {type(key).__name__}"
            raise ValueError(f"{what} is no tensor of the graph")
        return found

    @property
    def _buffered(self) -> list[tensor]:
        return [
            t for t in self._graph.tensors_by_uid.values() if not t.is_virtual and t.value is None
        ]

    def _check_order(self, listed: list[tensor]) -> None:
        for one in listed:
            if one.is_virtual or listed.count(one) > 1:
                raise ValueError(f"tensor {one.name!r} is virtual, or is listed twice")
        for one in self._buffered:
            if one not in listed:
                raise ValueError(f"tensor {one.name!r} needs a buffer, and is not listed")

    def _completed(self, given: dict[object, object]) -> dict[tensor | None, object]:
        pack = {self._lookup(key): value for key, value in given.items()}
        names = {one: name for name, one in self._results.items()}
        missing = [one for one in self._buffered if one not in pack]
        keys = {one: key for key, one in self._arguments.items()}
        inputs = [keys.get(one, one.name) for one in missing if one not in names]
        require(not inputs, f"the dict lacks the inputs {inputs}")
        for one in missing:
            pack[one] = given[names[one]] = self._allocated(one)
        return pack

    def _allocated(self, output: tensor) -> torch.Tensor:
        dims, strides = output.get_dim(), output.get_stride()
        kind, device = native_type(output.get_data_type()), self._graph.device
        if kind in PACKED_TYPES:
            return torch.empty(cdiv(span(dims, strides), 2), dtype=torch.uint8, device=device)
        return torch.empty_strided(dims, strides, dtype=TORCH_TYPES[kind], device=device)
