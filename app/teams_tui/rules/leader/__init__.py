"""The leader: the agent that the user talks to, and the only one that can start work."""
