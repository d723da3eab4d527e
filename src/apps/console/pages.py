"""The console's files. They hold no data, so anyone may fetch them."""

from pathlib import Path

from starlette.requests import Request
from starlette.responses import FileResponse, RedirectResponse, Response

from ..http.replies import HEADERS

HOME = "/console/"
API = HOME + "api/"

_FOLDER = Path(__file__).with_name("static")

# The system's own table may lack the media type that a browser requires for a module.
_MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".mjs": "text/javascript",
    ".svg": "image/svg+xml",
}

_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",  # or another page could lay a decoy over Approve
    "require-trusted-types-for 'script'",  # with no policy allowed, no text can become markup
    "trusted-types 'none'",
)

_HEADERS = HEADERS | {
    "content-security-policy": "; ".join(_POLICY),
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
}

FILES = {HOME: _FOLDER / "index.html"} | {
    HOME + file.relative_to(_FOLDER).as_posix(): file
    for file in _FOLDER.rglob("*")
    if file.suffix in _MEDIA_TYPES
}


async def send_file(request: Request) -> Response:
    file = FILES[request.scope["path"]]
    return FileResponse(file, headers=_HEADERS, media_type=_MEDIA_TYPES[file.suffix])


async def go_home(request: Request) -> Response:
    return RedirectResponse(HOME)
