"""From text to a plan: the grammar, the syntax tree, the checks and the planner."""
