"""The theme, and the parts that every screen shares."""
