"""The tree as one HTML page, for readers who know no machine learning."""
