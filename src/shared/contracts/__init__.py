"""Every operation, declared once with its request, its result and the access it needs."""
