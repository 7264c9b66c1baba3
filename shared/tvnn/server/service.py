"""The FastAPI app that both services start from."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel
from starlette.types import Receive, Scope, Send

from tvnn.errors import UnavailableError
from tvnn.server import operations
from tvnn.server.metrics import Metrics
from tvnn.server.middleware import AdmissionMiddleware
from tvnn.server.openapi import complete, json_body
from tvnn.server.replies import EXPECTED, problem_response
from tvnn.server.settings import ServerSettings
from tvnn.server.workers import Workers

Endpoint = Callable[[Request], Awaitable[Response]]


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
            lifespan=Service._live,
            # Its records would quote a request's values, and each request would look for a reader.
            telemetry={"tracing": False, "metrics": False, "logs": False},
        )
        self.settings = settings
        self.metrics = Metrics()
        self.workers = Workers(settings)
        self.ready_checks: list[Callable[[], Awaitable[None]]] = []
        self.lifespans: list[Callable[[], AbstractAsyncContextManager[object]]] = []
        self.draining = False
        self._gate = AdmissionMiddleware(super().__call__, settings, self.metrics)
        for kind in (*EXPECTED, Exception):
            self.add_exception_handler(kind, answer_with_problem)
        operations.install(self, self.metrics.registry, self._check_ready)
        self.allow_without_key(*operations.DOCS_PATHS)

    def post_json(
        self, path: str, body: type[BaseModel], reply: type[BaseModel], **options: Any
    ) -> Callable[[Endpoint], Endpoint]:
        """Declares a POST route that reads its own body, and so can parse it off the event loop."""
        return self.post(path, response_model=reply, openapi_extra=json_body(body), **options)

    def allow_without_key(self, *paths: str) -> None:
        """Opens paths that hold nothing private. One that ends in `/*` opens a whole folder."""
        self._gate.keyless_paths.update(path for path in paths if not path.endswith("/*"))
        self._gate.keyless_folders += tuple(path[:-1] for path in paths if path.endswith("/*"))

    def allow_uploads(self, *paths: str) -> None:
        """Gives multipart bodies on these paths their own limits, and leaves them unbuffered."""
        self._gate.upload_paths.update(paths)

    def openapi(self) -> dict[str, Any]:
        return complete(super().openapi(), self._gate.keyless_paths)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            await self._gate(scope, receive, send)
        else:
            await super().__call__(scope, receive, send)

    async def _check_ready(self) -> None:
        if self.draining:
            raise UnavailableError("The service is shutting down.", code="shutting_down")
        for check in self.ready_checks:
            await check()

    @asynccontextmanager
    async def _live(self) -> AsyncIterator[None]:
        self._gate.fixed_paths.update(
            route.path for route in self.routes if isinstance(route, APIRoute)
        )
        async with AsyncExitStack() as stack:
            stack.callback(self.workers.close)
            for lifespan in self.lifespans:
                await stack.enter_async_context(lifespan())
            yield


async def answer_with_problem(_: Request, error: Exception) -> Response:
    return problem_response(error)
