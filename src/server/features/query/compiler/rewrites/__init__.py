"""The planner's choices, as named rewrites. Each keeps a query's rows and makes it cheaper.

- `clauses` rewrites the syntax tree, before names are bound.
- `conditions` brings the conditions of a MATCH into one normal form, so that the rewrites after it
  need to recognise only that.
- `paths` turns conditions on a whole path into rules that are applied at each step along it.
- `counts` replaces the operators at the start of a plan with a look at an index.
"""
