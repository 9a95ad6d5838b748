"""Writes the settings and keys to a file, and restores them on another computer."""
