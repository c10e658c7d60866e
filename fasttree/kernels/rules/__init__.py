"""Kernels that make rule sets from a tree, and predict with them.

A *condition* is a node other than the root. A row meets it if the row has a value for the parent's
test and takes that node's branch. Sets of rows are bitsets, with 64 rows in each *word*. A rule's
*cover* is the set of rows that meet all its conditions; only its words that are not zero are kept.
"""
