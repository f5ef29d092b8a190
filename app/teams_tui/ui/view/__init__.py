"""What the session looks like: its state and events as lines and blocks, without any widget."""
