"""Kernels that choose a tree as a whole: they try a split, and see what can be built below it.

They find no splits of their own. Rows are summed, searched and divided by the grower's kernels, on
ranges of one sample.

groups  what a search reads and writes
losses  misclassification as an impurity, so that the grower can find the split with fewest errors
ranges  open a range of rows as a node, find its best single split, divide it
greedy  the cost of a greedy tree on a range
cuts    try one feature's splits, skipping those that their neighbours' costs rule out
solver  the recursion, and the entry from Python
"""
