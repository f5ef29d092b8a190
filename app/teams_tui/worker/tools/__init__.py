"""The coding tools of the built-in worker."""
