"""Step 3 of reading X: infer a column's type, or convert it to the type that a model learnt."""
