"""The flat tree, and prediction with it."""
