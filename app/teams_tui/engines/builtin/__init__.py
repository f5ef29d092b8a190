"""The parent's side of the built-in agent. The child's is `worker`."""
