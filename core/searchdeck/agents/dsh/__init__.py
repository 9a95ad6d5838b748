"""The files and running processes of DeepSeek Harness (DSH)."""
