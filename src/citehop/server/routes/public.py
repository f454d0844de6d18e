"""What needs no key: the health check, and the web page's own files."""

import hashlib
from pathlib import Path
from typing import Literal

from fastapi import APIRouter, Request, Response

from citehop.core.records import Record
from citehop.evaluation import views
from citehop.server.errors import Refusal
from citehop.server.service import off_loop

router = APIRouter()

_WEB = Path(__file__).parent.parent / "web"
# Not from `mimetypes`, which on some systems calls a script plain text.
_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


class Health(Record):
    status: Literal["ok"] = "ok"


def is_public(path: str) -> bool:
    return path in ("", "/", "/healthz", "/openapi.json") or path.startswith("/static/")


@router.head("/healthz", include_in_schema=False)
@router.get("/healthz", tags=["about"], openapi_extra={"security": []})
async def health() -> Health:
    """The process is serving. No source is asked, so a slow one cannot get it restarted."""
    return Health()


@router.api_route("/", methods=["GET", "HEAD"], include_in_schema=False)
async def page(request: Request) -> Response:
    return await static("index.html", request)


@router.api_route("/static/{name}", methods=["GET", "HEAD"], include_in_schema=False)
async def static(name: str, request: Request) -> Response:
    if (content := await off_loop(_read, name)) is None:
        raise Refusal(404, "There is no such file.")
    headers = {"Cache-Control": "no-cache", "ETag": f'"{hashlib.sha256(content).hexdigest()[:20]}"'}
    if request.headers.get("if-none-match") == headers["ETag"]:
        return Response(status_code=304, headers=headers)
    return Response(content, headers=headers, media_type=_TYPES[Path(name).suffix])


def _read(name: str) -> bytes | None:
    """The name is looked for among the files, and never joined to a path."""
    if name == "report.css":
        return views.stylesheet().encode()
    return next((file.read_bytes() for file in _WEB.glob("*") if file.name == name and file.suffix in _TYPES), None)
