"""Exact decision trees on large tables."""
