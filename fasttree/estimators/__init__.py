"""The public estimators: presets of the grower, behind scikit-learn's protocol."""
