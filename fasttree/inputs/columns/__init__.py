"""Step 2 of reading X: copy or view one column of any library as NumPy arrays."""
