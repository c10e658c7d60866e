"""Step 1 of reading X: recognise the container, and find its shape, labels and columns."""
