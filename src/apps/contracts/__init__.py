"""The contract package: making ours, checking anyone's, and holding a daemon to it."""
