"""The FastAPI app that both services start from."""

import mimetypes
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

from fastapi import FastAPI, Request, Response
from fastapi.responses import FileResponse, PlainTextResponse
from fastapi.routing import APIRoute
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest
from pydantic import BaseModel
from starlette.types import Receive, Scope, Send

from tvnn.errors import UnavailableError
from tvnn.schemas.common import Health
from tvnn.server.bodies import json_response, parse_json
from tvnn.server.metrics import Metrics, Stopwatch
from tvnn.server.middleware import AdmissionMiddleware
from tvnn.server.openapi import complete, json_body
from tvnn.server.replies import EXPECTED, problem_response
from tvnn.server.settings import ServerSettings
from tvnn.server.workers import Task, Workers

Body = TypeVar("Body", bound=BaseModel)
Reply = TypeVar("Reply", bound=BaseModel)
Endpoint = Callable[[Request], Awaitable[Response]]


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


class Service(FastAPI):
    """Has the probes, metrics, docs, access checks and limits. A service adds its own routes.

    `/readyz` awaits each of `ready_checks`, which say no by raising an UnavailableError.
    Each of `lifespans` is entered before the first request and left after the last.
    """

    def __init__(self, title: str, description: str, settings: ServerSettings) -> None:
        super().__init__(
            title=title,
            description=description,
            version=version("tvnn"),
            docs_url=None,
            redoc_url=None,
            redirect_slashes=False,
            separate_input_output_schemas=False,
            generate_unique_id_function=lambda route: route.name,
            lifespan=Service._lifespan,
            # Its records would quote a request's values, and each request would look for a reader.
            telemetry={"tracing": False, "metrics": False, "logs": False},
        )
        self.settings = settings
        self.metrics = Metrics()
        self.workers = Workers(settings)
        self.ready_checks: list[Callable[[], Awaitable[None]]] = []
        self.lifespans: list[Callable[[], AbstractAsyncContextManager[object]]] = []
        self.draining = False
        self._posts: dict[str, Endpoint] = {}
        self._admission = AdmissionMiddleware(self._route, settings, self.metrics)
        for kind in (*EXPECTED, Exception):
            self.add_exception_handler(kind, answer_with_problem)
        add_operations(self, self.metrics.registry, self._check_ready)
        self.allow_without_key(*DOCS_PATHS)

    def post_json(
        self, path: str, body: type[BaseModel], reply: type[BaseModel], **options: Any
    ) -> Callable[[Endpoint], Endpoint]:
        """Declares a POST route that reads its own body, and so can parse it off the event loop."""

        def register(endpoint: Endpoint) -> Endpoint:
            self._posts[path] = endpoint
            self.router.add_api_route(
                path,
                endpoint,
                methods=["POST"],
                response_model=reply,
                openapi_extra=json_body(body),
                **options,
            )
            return endpoint

        return register

    def post_task(
        self, path: str, body: type[Body], reply: type[Reply], **options: Any
    ) -> Callable[[Callable[[Body], Task[Reply]]], None]:
        """Declares a POST route as a function from its request to a task. The function runs on a
        thread, and so does the task, once there is room for its cost."""

        def register(to_task: Callable[[Body], Task[Reply]]) -> None:
            def plan(raw: bytes) -> Task[Response]:
                watch = Stopwatch()
                task = watch.time("prepare", to_task, watch.time("parse", parse_json, raw, body))
                return Task(task.cost, partial(answer, task, watch))

            def answer(task: Task[Reply], watch: Stopwatch) -> Response:
                response = watch.time("write", json_response, watch.time("model", task.run))
                self.metrics.stages(path, task.model, **watch.seconds)
                return response

            @self.post_json(path, body, reply, name=to_task.__name__, **options)
            async def endpoint(request: Request) -> Response:
                return await self.workers.execute(plan, await request.body())

        return register

    def allow_without_key(self, *paths: str) -> None:
        """Opens paths that hold nothing private. One that ends in `/*` opens a whole folder."""
        self._admission.keyless_paths.update(path for path in paths if not path.endswith("/*"))
        self._admission.keyless_folders += tuple(path[:-1] for path in paths if path.endswith("/*"))

    def allow_uploads(self, *paths: str) -> None:
        """Gives multipart bodies on these paths their own limits, and leaves them unbuffered."""
        self._admission.upload_paths.update(paths)

    def openapi(self) -> dict[str, Any]:
        return complete(super().openapi(), self._admission.keyless_paths)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            await self._admission(scope, receive, send)
        else:
            await super().__call__(scope, receive, send)

    async def _route(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Those of `post_json` need none of the framework's own layers, and are spared them."""
        endpoint = self._posts.get(scope["path"])
        if endpoint is None or scope["method"] != "POST" or self.user_middleware:
            return await super().__call__(scope, receive, send)
        response = await endpoint(Request({**scope, "app": self}, receive))
        return await response(scope, receive, send)

    async def _check_ready(self) -> None:
        if self.draining:
            raise UnavailableError("The service is shutting down.", code="shutting_down")
        for check in self.ready_checks:
            await check()

    @asynccontextmanager
    async def _lifespan(self) -> AsyncIterator[None]:
        self._admission.fixed_paths.update(
            route.path for route in self.routes if isinstance(route, APIRoute)
        )
        async with AsyncExitStack() as stack:
            stack.callback(self.workers.close)
            for lifespan in self.lifespans:
                await stack.enter_async_context(lifespan())
            yield


async def answer_with_problem(_: Request, error: Exception) -> Response:
    return problem_response(error)


def add_operations(
    app: FastAPI, registry: CollectorRegistry, check_ready: Callable[[], Awaitable[None]]
) -> None:
    """The routes that every service has: probes, metrics and the API's own documentation."""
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
