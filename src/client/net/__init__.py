"""Reaching daemons: the wire, reconnecting, auto-start and routing."""
