"""`hipdnn_py.cudnn`."""
