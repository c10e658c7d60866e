"""Reading y, `sample_weight` and `class_weight`."""
