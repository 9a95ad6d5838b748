"""Converts downloaded documents to Markdown."""
