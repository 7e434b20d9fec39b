"""Convolution as an implicit GEMM: a matmul whose A is gathered from an image, and never stored.

The *source* is the image that is gathered: x, or dy in dgrad. A *pixel* is one place in the batch
of the other image. Its *patch* is all of the source that it meets, which is a row of the im2col
matrix: the channels under each *filter position*.

    direction   source   M        N               K        B
    fprop       x        pixels   y's channels    patch    w
    dgrad       dy       pixels   dx's channels   patch    w
    wgrad       x        patch    dy's channels   pixels   dy
"""
