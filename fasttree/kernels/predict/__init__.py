"""Kernels that send rows down trees."""
