"""From validated nodes to JSON text."""

import enum
import json
import math
import numbers
from collections.abc import Iterable

import attrs

from hipdnn_py.ir.sizes import Size
from hipdnn_py.ops.attention.score_mod import ScoreMod
from hipdnn_py.ops.attributes import GraphAttributes, accepted_types, is_stated
from hipdnn_py.ops.base import AnyNode
from hipdnn_py.runtime.operation_graph import OperationGraph
from hipdnn_py.storage import saved_sizes, schema
from hipdnn_py.tensor import TensorAttributes


def text_of(graph: OperationGraph) -> str:
    """A line for each tensor and node, so that files compare well."""
    writer = _Writer()
    saved_nodes = [writer.node(node) for node in graph.as_stated]
    settings = writer.fields(graph.settings, GraphAttributes)
    head = {"format": schema.FORMAT, "version": schema.VERSION_WITHOUT_SIZES, "graph": settings}
    if graph.symbols:
        head |= {
            "version": schema.VERSION,
            "sizes": [*map(saved_sizes.symbol_record, graph.symbols.values())],
        }
    parts = [f'"{key}": {json.dumps(value)}' for key, value in head.items()]
    for key, records in (("tensors", writer.tensors), ("nodes", saved_nodes)):
        lines = ",".join(f"\n    {json.dumps(record)}" for record in records)
        parts.append(f'"{key}": [{lines}\n  ]')
    text = "{\n  " + ",\n  ".join(parts) + "\n}\n"
    schema.check_length(text)
    return text


class _Writer:
    def __init__(self) -> None:
        self.tensors: list[dict[str, object]] = []
        self._positions: dict[TensorAttributes, int] = {}

    def node(self, node: AnyNode) -> dict[str, object]:
        attributes = attrs.evolve(node.attributes, **getattr(node, "score_mods", {}))
        return {"op": node.op, **self.fields(attributes, type(attributes))}

    def fields(self, record: object, kind: type) -> dict[str, object]:
        """Those that differ from their defaults, which cattrs cannot tell of NumPy's numbers."""
        saved = {}
        for key, field in schema.saved_fields(kind).items():
            if is_stated(record, field):
                value = getattr(record, field.name)
                is_number = isinstance(value, bool) and bool not in accepted_types(field.type)
                saved[key] = self._plain(int(value) if is_number else value)
        return saved

    def _plain(self, value: object) -> object:
        match value:
            case TensorAttributes():
                if value not in self._positions:
                    self.tensors.append(self.fields(value, TensorAttributes))
                    self._positions[value] = len(self.tensors) - 1
                return self._positions[value]
            case ScoreMod(scores, nodes, result):
                argument, saved_nodes = self._plain(scores), [self.node(node) for node in nodes]
                return {"scores": argument, "nodes": saved_nodes, "result": self._plain(result)}
            case enum.Enum():
                return value.name
            case None | bool() | str():
                return value
            case Size():
                return saved_sizes.formula_record(value.terms)
            case numbers.Integral():
                return int(value)
            case numbers.Real():  # JSON has no number for these.
                return float(value) if math.isfinite(value) else repr(float(value))
            case slice():
                return self._plain([value.start, value.stop, value.step])
        assert isinstance(value, Iterable)
        return [self._plain(member) for member in value]
