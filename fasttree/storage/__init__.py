"""The model file, and the compact form of a tree that it holds (see docs/model-file.md).

Every file that a release has written must open in every later one. So the names and codes in this
package never change, and none is taken from the records that a tree has in memory.
"""
