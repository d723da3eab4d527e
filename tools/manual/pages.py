"""The list of generated pages. They are checked in, so the manual can be read without a build."""

from pathlib import Path

from . import commands, http_routes, mcp_tools, operations, python_api, settings

FOLDER = Path(__file__).resolve().parents[2] / "docs" / "reference"


def stale_pages() -> dict[Path, str]:
    """Returns the text that each out-of-date page should have."""
    pages = {
        "commands.md": commands.render(),
        "http-routes.md": http_routes.render(),
        "mcp-tools.md": mcp_tools.render(),
        "operations.md": operations.render(),
        "settings.md": settings.render(),
        **python_api.render(),
    }
    return {
        path: text
        for name, text in pages.items()
        if not (path := FOLDER / name).exists() or path.read_text(encoding="utf-8") != text
    }


def write_pages() -> list[Path]:
    """Rewrites the out-of-date pages, and returns their paths."""
    stale = stale_pages()
    for path, text in stale.items():
        path.write_text(text, encoding="utf-8")
    return list(stale)
