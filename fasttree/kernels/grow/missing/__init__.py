"""Where the rows go that have no value for the chosen feature (see `work.MissingRule`)."""
