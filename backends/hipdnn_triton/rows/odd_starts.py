"""Wide loads from long rows that start at odd addresses, as the logits of 50,257 classes do.

The kernel skips a row's first few elements, so that its steps start on 16 bytes. The compiler
cannot see that from a row's index and a column's. So the body gets a third axis, the *flat* index,
and its full-size tensors move along that one alone.
"""

import math

import attrs

from hipdnn_py.dtypes import PACKED_TYPES
from hipdnn_py.ir.chain import Chain, Read
from hipdnn_py.ir.values import TensorSpec
from hipdnn_triton.rows.long_rows import STEP_ALIGNMENT


def with_flat_axis(body: Chain) -> Chain | None:
    """None if the rows start evenly, or if some tensor's columns would not line up with others'."""
    if len(body.dims) != 2 or body.dims[1] % STEP_ALIGNMENT.value == 0:
        return None
    along_rows = [tensor for tensor in body.tensors if tensor.effective_strides[1]]
    dense_strides = (body.dims[1] if body.dims[0] > 1 else 0, 1)
    if any(t.effective_strides != dense_strides or t.data_type in PACKED_TYPES for t in along_rows):
        return None
    if any(read.samplings or max(read.block) > 1 for read in body.reads):
        return None

    def flattened(tensor: TensorSpec) -> TensorSpec:
        if not tensor.effective_strides[1]:
            return tensor
        return attrs.evolve(tensor, dims=(1, 1, math.prod(body.dims)), strides=(0, 0, 1))

    body = body.regrouped([[0], [1], []])
    return attrs.evolve(
        body,
        reads=tuple(Read.broadcast(flattened(read.tensor), 3) for read in body.reads),
        writes=tuple(attrs.evolve(one, tensor=flattened(one.tensor)) for one in body.writes),
    )
