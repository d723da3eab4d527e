"""The contract package: checking ours or anyone's, and holding a daemon to it."""
