"""Examining a fitted model: why a row gets its prediction, and how each segment does."""
