"""Carrying out the turns that the rules start."""
