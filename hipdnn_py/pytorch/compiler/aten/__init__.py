"""How each aten op is written in our IR. Importing a file adds its ops to the `TABLE`."""

from hipdnn_py.pytorch.compiler.aten import (  # noqa: F401
    attention,
    dropout,
    indexing,
    joining,
    norms,
    pointwise,
    pooling,
    products,
    reductions,
    rope,
    views,
)
