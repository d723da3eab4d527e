"""epistemic-graph's formats, which both the daemon's adapter and the client's engine read."""
