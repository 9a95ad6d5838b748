"""The usage ledger's repositories: one module for the queries of each table."""
