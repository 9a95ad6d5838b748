"""One package for each tab of the main window."""
