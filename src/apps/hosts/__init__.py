"""Coding agents' hosts: putting the MCP server into their config, and the hooks that they run."""
