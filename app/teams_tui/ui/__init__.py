"""The Textual console. It draws a view and sends commands, and decides nothing."""
