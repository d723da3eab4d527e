"""The parts of a taxonomy that run outside the daemon: models, files, peers and tags."""
