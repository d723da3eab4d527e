"""`python -m tools.manual` rewrites the generated pages under docs/reference/."""

from .pages import write_pages

print(f"Pages changed: {len(write_pages())}")
