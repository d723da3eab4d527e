"""The entities and relations of MCP's memory server, as nodes and edges."""
