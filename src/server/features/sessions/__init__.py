"""The runs of coding agents, each with a short name and leases that last as long as it lives."""
