"""Compile, launch and feed CUDA kernels."""
