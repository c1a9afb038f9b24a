"""Triton kernels, each with the function that checks its arguments and launches it."""
