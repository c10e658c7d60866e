"""Which feature's split wins (see `work.Selection`)."""
