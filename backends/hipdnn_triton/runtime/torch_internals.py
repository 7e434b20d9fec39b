"""The private names of PyTorch that this backend uses.

Each execute calls all three, so they are PyTorch's own functions and not wrappers. The public
forms of the first two initialize CUDA and make Python objects, which takes microseconds.
"""

import torch

# How many SMs the user keeps free for NCCL, or None.
reserved_sms = torch._C._get_sm_carveout_experimental

if torch._C._has_cuda:  # True for ROCm as well.
    current_gpu = torch._C._cuda_getDevice
    current_stream_address = torch._C._cuda_getCurrentRawStream
