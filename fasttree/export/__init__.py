"""A fitted tree in other forms: to read, to look at, and to run elsewhere."""
