"""A session's events in SQLite."""
