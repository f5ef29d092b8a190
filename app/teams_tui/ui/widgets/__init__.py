"""Widgets that draw only the lines in sight, so that their cost does not grow with what they hold."""
