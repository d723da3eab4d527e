"""Programs built on the client."""
