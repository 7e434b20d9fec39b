"""All that is compiled into a portable convolution, which takes it as `CONFIG`."""

import attrs

from hipdnn_triton.gemm.portable import PortableConfig


@attrs.frozen(kw_only=True)
class PortableConvConfig(PortableConfig):
    run: int  # The channels in one run of the patch.
    groups_merged: int
    filter_size: int  # On every axis, or 0 if only known at run time. 1 also means no padding.
    is_dgrad: bool
    is_flipped: bool

    # Where a tile has the channels. Unless Triton can prove a tile dense, neighbouring threads
    # take neighbours along its last axis. So that must be the pixels where channels are first.
    source_channel_axis: int = 1
    result_channel_axis: int = 1

    # For the depthwise and the grouped kernels. See `strips.py`.
    has_strips: bool = False
    chunks_per_row: int = 0
    chunk_length: int = 0
    chunks_per_tile: int = 1
    has_short_chunks: bool = False
