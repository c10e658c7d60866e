"""How a categorical feature splits (see `work.Categories`)."""
