"""Kernels that grow a tree. docs/architecture.md has a glossary, and works one node through.

`loop` is the entry, and takes each node through its steps. `groups` and `records` describe the
data. `work` names the six choices that make up an algorithm, and each has a folder:

targets      what is predicted, and how rows add up to a histogram
criteria     how the sums in a histogram become a gain
splitters    how each feature's best split is found, with the searches in `search`
selection    which feature's split wins
categorical  how a categorical feature splits
missing      where the rows go that have no value
"""
