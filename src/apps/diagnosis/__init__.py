"""Finding what is wrong with a setup. No check changes anything, or starts a daemon."""
