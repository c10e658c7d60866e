"""What C5.0 builds around the grower and the error-based pass: costs, boosting, rules."""
