"""Kernels that follow one row through a tree, to explain its prediction."""
