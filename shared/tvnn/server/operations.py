"""The routes that every service has: probes, metrics and the API's own documentation."""

from pathlib import Path
from typing import TYPE_CHECKING

from fastapi import Response
from fastapi.responses import FileResponse, PlainTextResponse
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from tvnn.errors import UnavailableError
from tvnn.schemas.common import Health

if TYPE_CHECKING:
    from tvnn.server.service import Service

STATIC = Path(__file__).parent / "static"


def install(service: "Service") -> None:
    @service.get("/livez", tags=["operations"], summary="Is the process answering?")
    async def livez() -> Health:
        return Health()

    @service.get("/readyz", tags=["operations"], summary="Should it be sent requests?")
    async def readyz() -> Health:
        if service.draining:
            raise UnavailableError("The service is shutting down.", code="shutting_down")
        for check in service.ready_checks:
            await check()
        return Health()

    @service.get(
        "/metrics",
        tags=["operations"],
        summary="Prometheus metrics",
        response_class=PlainTextResponse,
    )
    def metrics() -> Response:
        return Response(generate_latest(service.metrics.registry), media_type=CONTENT_TYPE_LATEST)

    @service.get("/docs", include_in_schema=False)
    async def docs() -> Response:
        return FileResponse(STATIC / "docs.html")

    service.mount("/docs", StaticFiles(directory=STATIC))
    service.allow_without_key("/docs", "/docs/*", "/openapi.json")
