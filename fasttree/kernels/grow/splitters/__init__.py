"""How each feature's best split is found (see `work.Splitter`)."""
