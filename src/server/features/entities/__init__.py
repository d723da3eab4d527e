"""A graph as the entities and relations of MCP's memory server."""
