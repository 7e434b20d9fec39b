"""Compiling, loading and launching kernels, and what differs between versions of Triton."""

from hipdnn_triton.runtime import ptx_repairs, quick_start, triton_internals

quick_start.install()
triton_internals.change_ptx(
    lambda ptx: ptx_repairs.repaired(ptx) if quick_start.compiles_our_kernel() else ptx
)
