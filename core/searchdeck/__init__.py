"""Searchdeck's core. It imports no Qt; front ends use it through `searchdeck.api`."""

__version__ = "0.3.0"
