"""A console for running teams of AI coding agents."""
