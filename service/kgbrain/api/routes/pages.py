"""The console and the API page: static files that load nothing from elsewhere."""

from pathlib import Path

from fastapi import APIRouter, HTTPException, Response

_FOLDER = Path(__file__).parents[2] / "console"
_MEDIA_TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
}
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src 'self' data:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)

router = APIRouter(include_in_schema=False)


@router.get("/")
def console() -> Response:
    return console_file("index.html")


@router.get("/docs")
def api_page() -> Response:
    return console_file("docs.html")


@router.get("/console/{name}")
def console_file(name: str) -> Response:
    for path in _FOLDER.iterdir():
        if path.name == name and path.suffix in _MEDIA_TYPES:
            headers = {"Content-Security-Policy": _POLICY}
            return Response(path.read_bytes(), 200, headers, _MEDIA_TYPES[path.suffix])
    raise HTTPException(404)
