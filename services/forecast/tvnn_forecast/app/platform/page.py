"""The page's files, and what it asks before it draws itself."""

from pathlib import Path

from fastapi.responses import HTMLResponse
from starlette.responses import Response
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

from tvnn.schemas.experiment import FOUND_AT
from tvnn.schemas.forecast import MAX_HORIZON
from tvnn.schemas.platform import Platform
from tvnn.server import Service
from tvnn.tables.hubverse import HUBVERSE_LEVELS, HUBVERSE_TARGET, HUBVERSE_TARGETS
from tvnn_forecast.app.pattern_service import NO_PATTERN_SERVICE
from tvnn_forecast.jobs.queue import JobQueue

WEB = Path(__file__).parents[2] / "web"
# A browser checks for newer files, so that it never mixes the modules of two releases.
REVALIDATE = {"cache-control": "no-cache"}


class PageFiles(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(REVALIDATE)
        return response


def install(app: Service, queue: JobQueue, *, has_patterns: bool) -> None:
    app.allow_without_key("/", "/static/*")
    app.mount("/static", PageFiles(directory=WEB / "static"))
    html = (WEB / "index.html").read_bytes()

    @app.get("/", response_class=HTMLResponse, summary="The page")
    async def page() -> HTMLResponse:
        return HTMLResponse(html, headers=REVALIDATE)

    @app.get("/platform", summary="What this service can do")
    def platform() -> Platform:
        train = queue.reason_unavailable("train")
        tune = queue.reason_unavailable("finetune") if has_patterns else NO_PATTERN_SERVICE
        return Platform(
            version=app.version,
            cannot_train=str(train) if train else None,
            cannot_tune=str(tune) if tune else None,
            max_upload_bytes=app.settings.max_upload_bytes,
            max_horizon=MAX_HORIZON,
            found_at=FOUND_AT,
            hubverse_levels=list(HUBVERSE_LEVELS),
            hubverse_target=HUBVERSE_TARGET,
            hubverse_targets=list(HUBVERSE_TARGETS),
        )
