"""The MCP client. The SDK takes most of a second to load, so `servers.py` imports what needs it only for a server."""
