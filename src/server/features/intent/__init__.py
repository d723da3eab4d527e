"""The task board: goals and tasks whose changes follow a policy, and claims that are leases."""
