"""What every request passes through: access, limits, then headers, metrics and a log line."""

import asyncio
import itertools
import logging
import re
import secrets
import time

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tvnn.errors import UnavailableError
from tvnn.server import logs
from tvnn.server.access import Access
from tvnn.server.budget import Capacity, RequestBudget
from tvnn.server.metrics import Metrics
from tvnn.server.replies import EXPECTED, problem_response
from tvnn.server.settings import ServerSettings

PROBES = ("/livez", "/readyz")
CALLERS_ID = re.compile(rb"[\w.:-]{1,64}")
SECURITY_HEADERS = (
    (
        b"content-security-policy",
        b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
        b"connect-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    ),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
)

log = logging.getLogger("tvnn")


class AdmissionMiddleware:
    def __init__(self, inner: ASGIApp, settings: ServerSettings, metrics: Metrics) -> None:
        self.keyless_paths = set(PROBES)
        self.keyless_folders: tuple[str, ...] = ()
        self.upload_paths: set[str] = set()
        self.fixed_paths: set[str] = set()
        self._inner = inner
        self._metrics = metrics
        self._access = Access(settings)
        self._capacity = Capacity(settings)
        self._access_log = settings.access_log
        self._ids = map(f"{secrets.token_hex(6)}-{{}}".format, itertools.count(1))
        metrics.in_flight.set_function(lambda: self._capacity.in_flight)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()
        headers = dict(scope["headers"])
        given = headers.get(b"x-request-id", b"")
        request_id = given.decode() if CALLERS_ID.fullmatch(given) else next(self._ids)
        logs.request_id.set(request_id)
        intake = RequestBudget(self._capacity, headers, receive)
        RequestBudget.current.set(intake)
        status = 0

        async def reply(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                added = [*SECURITY_HEADERS, (b"x-request-id", request_id.encode())]
                if status in (408, 500):
                    added.append((b"connection", b"close"))
                message["headers"] = [*message["headers"], *added]
            elif not message.get("more_body") and intake.outlasts(message.get("body", b"")):
                await send({**message, "more_body": True})
                await intake.linger()
                # The server takes this only when the caller has read most of what came before.
                message = {"type": "http.response.body"}
            await send(message)

        try:
            await self._admit(scope["path"], headers, intake)
            await self._inner(scope, intake.receive, reply)
        except asyncio.CancelledError:
            # Only a shutdown cancels a request. Raised again, this would be logged as a bug.
            if not status:
                message = "The service shut down before it had answered. Send the request again."
                cut_off = UnavailableError(message, code="shutting_down")
                await problem_response(cut_off)(scope, receive, reply)
        except Exception as error:
            if not status:
                await problem_response(error)(scope, receive, reply)
            if not isinstance(error, EXPECTED):
                raise
        finally:
            intake.release()
            self._record(scope, status, time.perf_counter() - started)

    async def _admit(self, path: str, headers: dict[bytes, bytes], intake: RequestBudget) -> None:
        if path in PROBES:
            return
        # Prometheus calls a pod by its address, which no list of hosts can foresee.
        if not (path == "/metrics" and self._access.has_key(headers)):
            self._access.check_site(headers)
        if path not in self.keyless_paths and not path.startswith(self.keyless_folders):
            self._access.check_key(headers)
        if path != "/metrics":
            multipart = headers.get(b"content-type", b"").lower().startswith(b"multipart/")
            await intake.admit(multipart and path in self.upload_paths)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        path = scope["path"]
        route = path if path in self.fixed_paths else getattr(scope.get("route"), "path", "other")
        self._metrics.request(route, status, seconds)
        if self._access_log and not (status == 200 and path in (*PROBES, "/metrics")):
            fields = {"method": scope["method"], "route": route, "status": status}
            fields["milliseconds"] = round(seconds * 1000, 2)
            log.info("request", extra={"fields": fields})
