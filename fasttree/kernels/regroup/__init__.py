"""Regroup encoded rows by the nodes that they have reached, for a fit on several machines."""
