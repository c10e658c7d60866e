"""Kernels that make rule sets from a tree, and predict with them.

condition  a node of the tree other than the root: that a row has a value, and takes its branch
word       64 rows, as the bits of a uint64
cover      the rows that meet all of a rule's conditions, as words and their numbers
"""
