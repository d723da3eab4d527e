"""openCypher. `compiler` turns a query into a plan, `engine` runs it row by row, and `columnar`
runs its first operators on whole columns when there are many rows."""
