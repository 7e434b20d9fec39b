"""The convolution for any GPU, which gathers through pointers."""
