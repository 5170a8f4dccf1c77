"""The front door for MCP clients."""
