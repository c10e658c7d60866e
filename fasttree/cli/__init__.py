"""The `fasttree` command: a thin layer over the library's public API.

A file becomes a table in steps: `decoding` gives UTF-8 text, `formats` splits it, `tables` finds
the header and the rows of data, and `cells` reads those as numbers, dates or text: as `inference`
decides in training, and as `conforming` requires later. Each command has a module of its own,
imported only when it runs, because imports are most of the time that a small job takes.
"""
