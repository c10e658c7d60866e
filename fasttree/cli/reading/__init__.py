"""Reading data files.

A file becomes a table in steps: `decoding` gives UTF-8 text, `formats` splits it into cells,
`tables` finds the header and the rows of data, and `cells` parses those as numbers, dates or text.
In training, `inference` chooses each column's type and `dataset` reports the choices. Later,
`matching` reads new rows in the types that the model learnt.
"""
