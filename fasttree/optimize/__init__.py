"""Trees that are chosen as a whole: by looking ahead, or by a search that proves them best."""
