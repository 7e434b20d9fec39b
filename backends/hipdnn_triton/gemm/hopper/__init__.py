"""The warp-specialized GEMM for Hopper, apart from the producer, which each op writes itself.

One block stays on each SM and loops over work tiles. Its warps have these roles:

- One producer warp has TMA fill each stage of shared memory with a K tile of A and of B.
- Two consumer warpgroups run wgmma on each stage, and then the epilogue. Start at `consumer.py`.
- If A has block scales, two more warps add those to each stage. See `scales.py`.

`operands.py`, `staging.py` and `tilings.py` serve the planners, and so must not import Gluon.
"""
