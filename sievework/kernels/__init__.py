"""The numba decorators and the intrinsics that kernels share."""
