"""Startup checks, the event loop, the single-instance lock and platform integration."""
