"""Kernels that turn columns of any numeric type into the encoded table (see `encoded`)."""
