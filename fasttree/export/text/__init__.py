"""A model as plain text: the indented tree, and the table of rules."""
