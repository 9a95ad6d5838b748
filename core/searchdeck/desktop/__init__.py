"""Desktop integration: the menu entry, start at login, and IPC with the window."""
