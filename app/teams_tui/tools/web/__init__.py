"""Fetching from the web, and searching it."""
