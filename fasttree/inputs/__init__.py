"""Tables, labels and weights as users have them, checked and turned into numbers."""
