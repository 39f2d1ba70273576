"""The built page's files."""

import mimetypes
from pathlib import Path

from starlette.requests import Request
from starlette.responses import Response

from wakeful.api.routing import guard
from wakeful.core.problems import Problem

PAGE = Path(__file__).parent / "page"
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data: blob:; "
    "connect-src 'self'; manifest-src 'self'; worker-src 'self'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'"
)
# Not the system's own list, which differs between machines and is slow to read.
_TYPES = mimetypes.types_map | {
    ".js": "text/javascript",
    ".webmanifest": "application/manifest+json",
}


def page_file(request: Request) -> Response:
    """Any path that names no file is one of the page's own."""
    guard(request)
    name = request.scope["path"].lstrip("/")
    files = {str(path.relative_to(PAGE)) for path in PAGE.rglob("*.*")}
    if name not in files:
        if name.startswith(("api/", "assets/")):
            raise Problem("not_found", f"There is nothing at /{name[:200]}")
        name = "index.html"
    if name not in files:
        raise Problem("not_found", "This copy of wakeful was installed without its page")
    headers = {
        "cache-control": "max-age=31536000, immutable" if "assets/" in name else "no-cache",
        "content-security-policy": _POLICY,
        "referrer-policy": "no-referrer",
        "vary": "accept-encoding",
        "x-content-type-options": "nosniff",
    }
    media_type = _TYPES.get(Path(name).suffix, "application/octet-stream")
    accepted = request.headers.get("accept-encoding", "")
    for encoding, packed in (("br", f"{name}.br"), ("gzip", f"{name}.gz")):
        if encoding in accepted and packed in files:
            name, headers["content-encoding"] = packed, encoding
            break
    return Response((PAGE / name).read_bytes(), headers=headers, media_type=media_type)
