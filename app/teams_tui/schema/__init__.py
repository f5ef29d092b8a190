"""The types that cross a boundary: plans, agent files, settings, tools, commands and events."""
