"""The losses by which held-out rows can be scored."""

ERRORS, BRIER, SQUARED_ERROR, ABSOLUTE_ERROR, POISSON = range(5)
