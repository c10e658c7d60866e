"""Look into a fitted tree's choices, and change them. All scores and growth are the grower's."""
