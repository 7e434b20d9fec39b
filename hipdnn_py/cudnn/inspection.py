"""What a script can ask of a graph's structure."""

from hipdnn_py.cudnn.nodes import Node
from hipdnn_py.cudnn.recorder import Recorder, Tensor


class Inspectable(Recorder):
    @property
    def nodes(self) -> list[Node]:
        """The ops, in the order in which they were added."""
        return [call.node for call in self._calls]

    @property
    def tensors(self) -> dict[str, Tensor]:
        """The tensors that the ops read and write, by name."""
        return {name: one for one, name in self._names().items()}

    def get_node(self, name: str) -> Node | None:
        """The first op of this name."""
        return next((node for node in self.nodes if node.name == name), None)

    def find_tensor(self, name_or_uid: str | int) -> Tensor | None:
        """The tensor of this name or uid. Raises a `ValueError` if several have the name."""
        found = [one for one, name in self._names().items() if name_or_uid in (name, one.uid)]
        if len(found) > 1:
            raise ValueError(f"{len(found)} tensors have the name {name_or_uid!r}")
        return found[0] if found else None

    def get_inputs(self) -> list[Tensor]:
        """The tensors that no op writes."""
        written = self._written()
        return [one for one in self._names() if one not in written and not one.is_virtual]

    def get_outputs(self) -> list[Tensor]:
        """The results that have buffers."""
        return [one for one in self._written() if not one.is_virtual]

    def inspect(self) -> dict[str, object]:
        """The nodes and the tensors, as plain lists and dicts."""
        names = self._names()
        nodes = [
            {
                "name": node.name,
                "type": node.node_type.name,
                "inputs": {port: names[one] for port, one in node.inputs.items()},
                "outputs": {port: names[one] for port, one in node.outputs.items()},
                "params": dict(node.params),
            }
            for node in self.nodes
        ]
        tensors = {
            name: {
                "dim": one.get_dim(),
                "stride": one.get_stride(),
                "dtype": str(one.get_data_type()),
                "is_virtual": one.is_virtual,
                "uid": one.get_uid(),
            }
            for one, name in names.items()
        }
        return {"nodes": nodes, "tensors": tensors}

    def _written(self) -> list[Tensor]:
        return [one for node in self.nodes for one in node.outputs.values()]

    def _names(self) -> dict[Tensor, str]:
        ports = [one for node in self.nodes for one in (node.inputs | node.outputs).values()]
        every = dict.fromkeys([*ports, *(one.ragged_offset for one in ports if one.ragged_offset)])
        return {one: one.name or f"tensor_{number}" for number, one in enumerate(every)}
