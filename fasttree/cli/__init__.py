"""The `fasttree` command: a thin layer over the library's public API.

A file becomes a table in three steps: `decoding` gives UTF-8 text, `tables` gives batches of named
cells, and `cells` reads those as numbers, dates or text. Each command has a module of its own,
imported only when it runs, because imports are most of the time that a small job takes.
"""
