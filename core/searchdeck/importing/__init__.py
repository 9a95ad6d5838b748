"""Imports the keys, settings and call counts of the plugins that Searchdeck replaces."""
