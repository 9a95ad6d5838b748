"""The child process that serves DSH's calls, as JSON lines on its standard streams."""
