"""Prediction: the fitted models, the reader of tables, and the layout that rows walk down."""
