"""The routes that every service has: probes, metrics and the API's own documentation."""

import mimetypes
from collections.abc import Awaitable, Callable
from pathlib import Path

from fastapi import FastAPI, Response
from fastapi.responses import FileResponse, PlainTextResponse
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest

from tvnn.schemas.common import Health

STATIC = Path(__file__).parent / "static"
DOCS_PATHS = ("/docs", "/docs/*", "/openapi.json")
# On Windows these would come from the registry, where other programs change them, and a browser
# runs no script that is sent as plain text.
MEDIA_TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
}


def install(
    app: FastAPI, registry: CollectorRegistry, check_ready: Callable[[], Awaitable[None]]
) -> None:
    for suffix, media_type in MEDIA_TYPES.items():
        mimetypes.add_type(media_type, suffix)

    @app.get("/livez", tags=["operations"], summary="Is the process answering?")
    async def livez() -> Health:
        return Health()

    @app.get("/readyz", tags=["operations"], summary="Should it be sent requests?")
    async def readyz() -> Health:
        await check_ready()
        return Health()

    @app.get(
        "/metrics",
        tags=["operations"],
        summary="Prometheus metrics",
        response_class=PlainTextResponse,
    )
    def metrics() -> Response:
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    @app.get("/docs", include_in_schema=False)
    async def docs() -> Response:
        return FileResponse(STATIC / "docs.html")

    app.mount("/docs", StaticFiles(directory=STATIC))
