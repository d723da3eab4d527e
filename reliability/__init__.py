"""The fault campaign: seeded attempts to break a daemon. See docs/internals/reliability.md."""
