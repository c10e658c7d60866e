"""Kernels over a finished tree."""
