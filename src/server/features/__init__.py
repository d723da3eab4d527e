"""One folder for each feature. `process/features.py` lists those that a daemon runs."""
