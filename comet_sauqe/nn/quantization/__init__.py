"""Reduced-precision copies of the networks, and the int8 kernels."""
