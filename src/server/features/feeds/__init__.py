"""Change feeds, the bus and the ledger, all read from the event log."""
