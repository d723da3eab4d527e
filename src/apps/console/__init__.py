"""The web console: its files, its sign-in, and the endpoints that its pages call."""
