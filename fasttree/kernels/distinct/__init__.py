"""Numbering the distinct values of a column without sorting it."""
