"""The Hopper forward kernel.

`kernel.py` splits a block into one producer warp and two or three consumer warpgroups. Each file in
`schedules/` is a whole consumer: it alone decides in which order products, arithmetic and waits
come. The other files hold the steps that the schedules are made of.
"""
