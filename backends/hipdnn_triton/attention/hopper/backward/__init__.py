"""The Hopper backward kernel.

A block keeps 128 rows of the scores and loops over their columns. One producer warp loads tiles,
and each of two consumer warpgroups keeps the gradients of 64 rows in registers. Rows can be keys or
queries, so the tensors are named by their role:

| role | rows are keys | rows are queries |
|---|---|---|
| `stationary_qk`, `stationary_v` | K, V | Q, dO |
| `streamed_qk`, `streamed_v` | Q, dO | K, V |
| `stationary_gradient` | dK | dQ |

Where rows are keys, the same launch can also compute dV and dQ. An absent result leaves no code, so
wide heads and deterministic runs use several launches of this one kernel.
"""
