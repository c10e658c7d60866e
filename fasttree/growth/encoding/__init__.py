"""Encode each column once, as integers in the order of its values."""
