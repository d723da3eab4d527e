"""epistemic-graph's wire protocol, as an adapter in front of the same operations and gate."""
