"""The user's configuration: the settings file, and the credentials that are stored outside it."""
