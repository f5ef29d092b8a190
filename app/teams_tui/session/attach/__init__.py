"""Reaching a live session from another process."""
