"""What the parts of the frontend share: fields, operators, buffers and PyTorch's internals."""
