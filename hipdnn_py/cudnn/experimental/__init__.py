"""cuDNN's experimental functions for PyTorch."""

from hipdnn_py.cudnn.experimental import ops

__all__ = ["ops"]
