"""Turns text and numbers into styled lines. Nothing here knows of sessions or widgets."""
