"""`hipdnn_py.pytorch`."""
