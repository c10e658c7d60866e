"""Kernels that decide what to prune."""
