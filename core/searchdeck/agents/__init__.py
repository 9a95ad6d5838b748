"""The coding agents that Searchdeck serves, and their configuration files."""
