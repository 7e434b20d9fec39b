"""The commands of `python -m hipdnn_py`. Each adds its arguments to a parser, and runs."""
