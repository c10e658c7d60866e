"""A model as source code, with one module for each programming language."""
