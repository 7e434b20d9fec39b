"""`python -m hipdnn_py`."""
