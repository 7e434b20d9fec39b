"""The settings that a graph hands to each of its nodes."""

import attrs

from hipdnn_py.accessors import Accessors
from hipdnn_py.converters import as_name, flag_field
from hipdnn_py.dtypes import DataType, as_data_type


@attrs.define(eq=False)
class GraphAttributes(Accessors):
    """Default types for tensors and nodes. `strict_hipdnn` refuses what hipDNN refuses."""

    name: str = attrs.field(default="", converter=as_name)
    io_data_type: DataType = attrs.field(default=DataType.NOT_SET, converter=as_data_type)
    intermediate_data_type: DataType = attrs.field(default=DataType.NOT_SET, converter=as_data_type)
    compute_data_type: DataType = attrs.field(default=DataType.NOT_SET, converter=as_data_type)
    strict_hipdnn: bool = flag_field()

    def fill_missing_properties(self, other: "GraphAttributes") -> "GraphAttributes":
        """Take over from `other` whatever is still unset."""
        for field in attrs.fields(GraphAttributes):
            if getattr(self, field.name) == field.default:
                setattr(self, field.name, getattr(other, field.name))
        return self
