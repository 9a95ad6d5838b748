"""Caps, reserves and budgets: their enforcement, and the availability that they predict."""
