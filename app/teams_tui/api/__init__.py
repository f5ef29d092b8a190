"""The use cases. The command line, the demo and the MCP server call these, and `teams_tui` exports the public ones."""
