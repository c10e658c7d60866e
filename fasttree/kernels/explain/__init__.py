"""Following one row through a tree, step by step."""
