"""A tree as a picture: SVG, Graphviz source, or an HTML page."""
