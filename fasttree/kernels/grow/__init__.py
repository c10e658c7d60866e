"""Kernels that grow a tree. `work` describes their data and `advance` is their one entry.

entry  an int64 that packs a code above a position
slot   one of the sums that a gain is made of: a class's weight, or an output's weighted total
stat   a line of a tally: ROWS, WEIGHT, then the slots
group  rows that are tallied together: a level, a bucket of codes, or a block of sorted entries
tally  a table of stats by groups, in one flat array: `cells[stat * stride + group]`
gain   the fall in weight times impurity
bar    the best gain seen so far, which a cut must reach to matter
"""
