"""The HTTP gateway. It holds no key of its own: each request runs with its bearer's token."""
