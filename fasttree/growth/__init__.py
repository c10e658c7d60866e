"""From examples to a tree: allocate, call the kernels on threads, and assemble the result."""
