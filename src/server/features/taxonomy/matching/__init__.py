"""The similarity worker: the only part of a taxonomy that loads numpy."""
