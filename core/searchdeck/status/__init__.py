"""Computes and formats the status of each provider, route and agent."""
