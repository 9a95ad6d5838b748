"""Computes and formats usage: quotas, spending, forecasts and alerts."""
