"""What is predicted, and how rows add up to a histogram (see `work.Target`)."""
