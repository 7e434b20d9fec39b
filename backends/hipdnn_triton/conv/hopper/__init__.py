"""The convolution for Hopper, which loads boxes of pixels by TMA."""
