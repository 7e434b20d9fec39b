"""What matmul and convolution share, since a convolution runs as an implicit GEMM.

C is M x N, A is M x K and B is K x N. A *work tile* is one tile of C. Its *mainloop* walks along K
one *K tile* at a time, and adds each product to an accumulator. Its *epilogue* then applies the
fused pointwise ops and stores the results.
"""
