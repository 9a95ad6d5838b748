"""Changes settings, keys and sign-ins, and removes stored data."""
