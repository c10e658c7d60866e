"""Compiled loops. They know arrays, numbers and records; they neither validate nor allocate.

row       a row of the user's table
position  where a row lies now; a node owns the positions start <= p < end
feature   a column of the user's table
code      a value as an integer, in the same order
level     a distinct value of a feature
label     a class as an integer
n_...     a count; `weight` is its weighted form
"""
