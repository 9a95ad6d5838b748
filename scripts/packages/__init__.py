"""Packs conda-forge's CPython with the pinned wheels and this checkout, for each system."""
