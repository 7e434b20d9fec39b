"""Importing this lets `torch.nn.attention.activate_flash_attention_impl("CUDNN")` choose us."""

from torch.nn import attention

from hipdnn_py.pytorch import activate as install

attention.register_flash_attention_impl("CUDNN", register_fn=install)

__all__ = ["install"]
