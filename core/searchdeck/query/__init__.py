"""Prepares queries and images for a provider, and cleans up its results."""
