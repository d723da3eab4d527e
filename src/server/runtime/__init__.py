"""What every call passes through, and the interface by which features plug in."""
