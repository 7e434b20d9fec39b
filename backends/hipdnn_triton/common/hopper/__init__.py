"""What all Hopper kernels share. Only they import Gluon."""
