"""Which agents are connected, when the others were last seen, and their status lines."""
