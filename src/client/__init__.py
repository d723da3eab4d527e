"""The async and blocking clients."""
