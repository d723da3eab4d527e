"""The MCP server: shared memory, recall, channels and tasks, as tools for one agent."""
