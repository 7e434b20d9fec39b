"""What the FP8 kernel's producer and consumers share: arguments and shared memory."""

from typing import NamedTuple

from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import tma

from hipdnn_triton.attention.hopper.results import Result
from hipdnn_triton.attention.scaling import OutputScaling
from hipdnn_triton.common.hopper.pipeline import Ring


class Fp8Sources(NamedTuple):
    q: tma.tensor_descriptor
    k: tma.tensor_descriptor
    v: tma.tensor_descriptor
    do: tma.tensor_descriptor
    wide_q: tma.tensor_descriptor
    wide_k: tma.tensor_descriptor
    wide_do: tma.tensor_descriptor
    stats: tma.tensor_descriptor
    delta: tma.tensor_descriptor


class Fp8Outputs(NamedTuple):
    dk: Result
    dk_scaling: OutputScaling
    dv: Result
    dv_scaling: OutputScaling
    dq_accumulator: tma.tensor_descriptor


class Fp8Storage(NamedTuple):
    """Each ring guards the slots below it. The last three members are as in `BackwardStorage`."""

    stationary_ring: Ring
    queue: gl.shared_memory_descriptor
    k: gl.shared_memory_descriptor
    v: gl.shared_memory_descriptor
    wide_k: gl.shared_memory_descriptor

    narrow_ring: Ring
    q: gl.shared_memory_descriptor
    do: gl.shared_memory_descriptor
    stats: gl.shared_memory_descriptor
    delta: gl.shared_memory_descriptor

    wide_ring: Ring
    wide_q: gl.shared_memory_descriptor
    wide_do: gl.shared_memory_descriptor

    ds: gl.shared_memory_descriptor
    ds_full: gl.shared_memory_descriptor
    dq: gl.shared_memory_descriptor
