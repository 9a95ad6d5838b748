"""Runs a call over its route of providers and keys, within its deadline."""
