"""Put a tree's records in the order of its packed form, and narrow their fields."""
