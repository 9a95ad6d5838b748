"""Finds from DSH's files why it does not search as expected, and repairs unambiguous faults."""
