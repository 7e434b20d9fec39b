"""Sequences whose lengths, offsets or pages are known only on the device.

Two small kernels run first. One checks the user's entries and fills the segment tables, and the
other fills the padding. The main kernels then cannot tell padded, packed and ragged tensors apart.
"""
