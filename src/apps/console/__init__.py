"""The web console: its pages, who is signed in, and what its views ask the gateway."""
