"""Edits one value in an agent's configuration file, and preserves every other byte."""
