"""Who is connected, when the others last were, and their status lines."""
