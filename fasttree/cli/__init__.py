"""The `fasttree` command: a thin layer over the library's public API.

`main` parses the `arguments` and runs a module of `commands`, which uses `reading` for its data and
`output` for its results. A command is imported only when it runs, because imports are most of the
time that a small job takes.
"""
