"""Policy-gated plans and leased work."""
