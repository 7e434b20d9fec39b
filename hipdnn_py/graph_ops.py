"""Gives a graph the method that each op's file registers."""

import importlib
import pkgutil

from hipdnn_py import ops
from hipdnn_py.builder import Builder
from hipdnn_py.ops.registry import GRAPH_METHODS


class Ops(Builder):
    pass


for _module in pkgutil.walk_packages(ops.__path__, f"{ops.__name__}."):
    importlib.import_module(_module.name)
for _name, _method in GRAPH_METHODS.items():
    setattr(Ops, _name, _method)
