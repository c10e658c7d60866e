"""A module with a `run` function for each command, and the parts that commands share."""
