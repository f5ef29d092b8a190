"""Agent files."""
