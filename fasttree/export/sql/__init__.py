"""A model as SQL expressions. Needs sqlglot."""
