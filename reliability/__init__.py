"""The fault campaign: seeded commands that try to break a real daemon. See docs/reliability.md."""
