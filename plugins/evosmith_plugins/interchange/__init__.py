"""The forms in which a library meets other programs: Agent Skills folders, plain calls, and MCP."""
