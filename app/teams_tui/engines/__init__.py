"""The parent's side of a child agent."""
