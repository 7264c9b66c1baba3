"""What every request passes through: access, limits, then headers, metrics and a log line."""

import asyncio
import hashlib
import hmac
import itertools
import re
import secrets
import time

import structlog
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tvnn.errors import AuthenticationError, ForbiddenError, UnavailableError, quote
from tvnn.server.budget import Capacity, RequestBudget
from tvnn.server.metrics import Metrics
from tvnn.server.replies import EXPECTED, problem_response
from tvnn.server.settings import ServerSettings

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
PORT = re.compile(r"^(\[.*\]|[^:]*):\d*$")


def host_name(authority: str) -> str:
    return PORT.sub(r"\1", authority).strip("[]").lower()


class AccessControl:
    """Who may call: the Host and Origin checks, and bearer keys."""

    def __init__(self, settings: ServerSettings) -> None:
        # Digests have one length, so the comparison's time says nothing of a key's length either.
        self._keys = [hashlib.sha256(key.encode()).digest() for key in settings.api_keys]
        self._hosts = {*LOOPBACK_NAMES, *map(host_name, settings.allowed_hosts)}
        if settings.loopback_only:
            self._hosts.add(settings.host)
        self._origins = {origin.lower().rstrip("/") for origin in settings.allowed_origins}
        # The Host check stops a site that points its own name at this address. Such a site has no
        # key, and a public service cannot know its own names unless it is told them.
        public = bool(self._keys) and not settings.loopback_only
        self._any_host = "*" in self._hosts or (public and not settings.allowed_hosts)

    def check_site(self, headers: dict[bytes, bytes]) -> None:
        """Refuses what another site's page has made a browser send."""
        host = headers.get(b"host", b"").decode("latin-1").lower()
        if not self._any_host and host_name(host) not in self._hosts:
            raise ForbiddenError(
                f"The host {quote(host)} is not allowed. Use localhost, or have it added to "
                "TVNN_ALLOWED_HOSTS.",
                code="host_not_allowed",
            )
        if b"origin" in headers:
            origin = headers[b"origin"].decode("latin-1").lower()
            if origin not in (f"http://{host}", f"https://{host}", *self._origins):
                raise ForbiddenError(
                    f"Pages of {quote(origin)} may not call this service. If that is its own "
                    "address behind a proxy, have it added to TVNN_ALLOWED_ORIGINS.",
                    code="origin_not_allowed",
                )

    def has_key(self, headers: dict[bytes, bytes]) -> bool:
        scheme, _, key = headers.get(b"authorization", b"").partition(b" ")
        digest = hashlib.sha256(key.strip()).digest()
        matches = [hmac.compare_digest(digest, known) for known in self._keys]
        return scheme.lower() == b"bearer" and any(matches)

    def check_key(self, headers: dict[bytes, bytes]) -> None:
        if self._keys and not self.has_key(headers):
            found = "is not one of this service's" if b"authorization" in headers else "is missing"
            raise AuthenticationError(f"The key {found}. Send `Authorization: Bearer KEY`.")


PROBES = ("/livez", "/readyz")
REQUEST_ID = re.compile(rb"[\w.:-]{1,64}")
SECURITY_HEADERS = (
    (
        b"content-security-policy",
        b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
        b"connect-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    ),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
)

log = structlog.get_logger()


class AdmissionMiddleware:
    def __init__(self, inner: ASGIApp, settings: ServerSettings, metrics: Metrics) -> None:
        self.keyless_paths = set(PROBES)
        self.keyless_folders: tuple[str, ...] = ()
        self.upload_paths: set[str] = set()
        self.fixed_paths: set[str] = set()
        self._inner = inner
        self._metrics = metrics
        self._access = AccessControl(settings)
        self._capacity = Capacity(settings)
        self._access_log = settings.access_log
        self._ids = map(f"{secrets.token_hex(6)}-{{}}".format, itertools.count(1))
        metrics.in_flight.set_function(lambda: self._capacity.in_flight)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()
        headers = dict(scope["headers"])
        given = headers.get(b"x-request-id", b"")
        request_id = given.decode() if REQUEST_ID.fullmatch(given) else next(self._ids)
        structlog.contextvars.bind_contextvars(request_id=request_id)
        budget = RequestBudget(self._capacity, headers, receive)
        RequestBudget.current.set(budget)
        status = 0

        async def reply(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                added = [*SECURITY_HEADERS, (b"x-request-id", request_id.encode())]
                if status in (408, 500):
                    added.append((b"connection", b"close"))
                message["headers"] = [*message["headers"], *added]
            elif not message.get("more_body") and budget.needs_slow_close(message.get("body", b"")):
                await send({**message, "more_body": True})
                await budget.linger()
                # The server takes this only when the caller has read most of what came before.
                message = {"type": "http.response.body"}
            await send(message)

        try:
            await self._admit(scope["path"], headers, budget)
            await self._inner(scope, budget.receive, reply)
        except asyncio.CancelledError:
            # Only a shutdown cancels a request. Raised again, this would be logged as a bug.
            if not status:
                message = "The service shut down before it had answered. Send the request again."
                stopped = UnavailableError(message, code="shutting_down")
                await problem_response(stopped)(scope, receive, reply)
        except Exception as error:
            if not status:
                await problem_response(error)(scope, receive, reply)
            if not isinstance(error, EXPECTED):
                raise
        finally:
            budget.release()
            self._record(scope, status, time.perf_counter() - started)

    async def _admit(self, path: str, headers: dict[bytes, bytes], budget: RequestBudget) -> None:
        if path in PROBES:
            return
        # Prometheus calls a pod by its address, which no list of hosts can foresee.
        if not (path == "/metrics" and self._access.has_key(headers)):
            self._access.check_site(headers)
        if path not in self.keyless_paths and not path.startswith(self.keyless_folders):
            self._access.check_key(headers)
        if path != "/metrics":
            multipart = headers.get(b"content-type", b"").lower().startswith(b"multipart/")
            await budget.admit(multipart and path in self.upload_paths)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        path = scope["path"]
        route = path if path in self.fixed_paths else getattr(scope.get("route"), "path", "other")
        self._metrics.request(route, status, seconds)
        if self._access_log and not (status == 200 and path in (*PROBES, "/metrics")):
            method, elapsed = scope["method"], round(seconds * 1000, 2)
            log.info("request", method=method, route=route, status=status, milliseconds=elapsed)
