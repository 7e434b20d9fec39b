"""Triton kernels in two tiers: portable ones for any GPU, and faster ones for Hopper."""

from hipdnn_py.dispatch.engine import Engine
from hipdnn_triton.attention.hopper.engines import HopperBackward, HopperForward
from hipdnn_triton.attention.portable.engines import PortableBackward, PortableForward

ENGINES: list[Engine] = [HopperForward(), HopperBackward(), PortableForward(), PortableBackward()]
