"""Files, locks and SQLite, which any number of Searchdeck processes share."""
