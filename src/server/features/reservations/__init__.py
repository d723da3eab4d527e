"""Leases on glob patterns, so that two agents do not edit one file."""
