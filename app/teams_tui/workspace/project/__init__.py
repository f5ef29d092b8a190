"""A project's private stores, and which work in them is whose."""
