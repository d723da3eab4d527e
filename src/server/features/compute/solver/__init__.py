"""What runs in a worker process. The daemon imports none of it, so it never loads numpy."""
