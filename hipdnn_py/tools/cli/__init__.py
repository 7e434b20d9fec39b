"""The commands of `hipdnn-py`. Each adds its arguments to a parser, and runs."""
