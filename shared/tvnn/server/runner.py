"""Runs a service under uvicorn until a signal, lets its requests finish, and ends the process."""

import asyncio
import gc
import os
import signal
import socket
import sys
import threading
from types import FrameType

import structlog
import uvicorn
from threadpoolctl import threadpool_limits
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from tvnn.errors import InputError, quote
from tvnn.messages import option
from tvnn.server.logs import json_logging
from tvnn.server.service import Service
from tvnn.server.settings import ServerSettings

MAX_HEADER_BYTES = 64 * 1024


class Connection(HttpToolsProtocol):
    """Limits on a connection, for the times when the app has no request to put them on.

    uvicorn alone waits for ever on a peer that never ends its headers or reads its reply.
    """

    settings: ServerSettings
    _timer: asyncio.TimerHandle | None = None
    _header_bytes: int | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        if len(self.connections) > self.settings.max_connections:
            transport.abort()
        self._start_timer()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timer()
        super().connection_lost(exc)

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._header_bytes = 0

    def on_headers_complete(self) -> None:
        self._header_bytes = None
        self._stop_timer()
        super().on_headers_complete()

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if self._header_bytes is not None:
            self._header_bytes += len(data)
            if self._header_bytes > MAX_HEADER_BYTES:
                self.transport.abort()
        if self.cycle is None or self.cycle.response_complete:
            self._start_timer()

    def pause_writing(self) -> None:
        super().pause_writing()
        self._start_timer()

    def resume_writing(self) -> None:
        super().resume_writing()
        self._stop_timer()

    def _start_timer(self) -> None:
        if self._timer is None:
            unsent = self.transport.get_write_buffer_size()
            self._timer = self.loop.call_later(self.settings.read_seconds, self._expire, unsent)

    def _stop_timer(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
            self._timer = None

    def _expire(self, unsent_before: int) -> None:
        self._timer = None
        if 0 < self.transport.get_write_buffer_size() != unsent_before:
            self._start_timer()  # A long reply is still being read.
        else:
            self.transport.abort()


BACKLOG = 2048
# Longer than the idle time of common proxies, so that they are the ones to close a connection.
KEEP_ALIVE_SECONDS = 75
EXIT_SECONDS = 1


def check_exposure(settings: ServerSettings) -> None:
    if not (settings.loopback_only or settings.api_keys or settings.allow_no_keys):
        raise InputError(
            f"Listening on {quote(settings.host)} would let anyone on the network use this "
            "service. Set TVNN_API_KEYS to one or more keys, separated by commas, or pass "
            + option("allow_no_keys")
            + " if something else guards it.",
            code="keys_required",
        )


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=BACKLOG)
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0]
        raise InputError(
            f"Cannot listen on {quote(host)}, port {port}: {reason}. "
            "Choose another " + option("port") + " or " + option("host") + ".",
            code="cannot_listen",
        ) from error


class Server(uvicorn.Server):
    def __init__(self, service: Service, listener: socket.socket) -> None:
        settings = service.settings
        config = uvicorn.Config(
            service,
            http=type("Connection", (Connection,), {"settings": settings}),
            ws="none",
            lifespan="on",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            backlog=BACKLOG,
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
            timeout_lame_duck=settings.drain_seconds,
            timeout_graceful_shutdown=settings.shutdown_seconds,
        )
        super().__init__(config)
        self._service, self._listener = service, listener

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup([self._listener])
        # The libraries' objects never die, and a full collection of them stalls every request.
        gc.freeze()
        # Each row of a request is a list, so at the usual 700 every few requests would collect.
        gc.set_threshold(20_000)
        host, port = self._listener.getsockname()[:2]
        structlog.get_logger().info(
            "listening",
            url=f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}",
            keys=len(self._service.settings.api_keys),
            threads=self._service.settings.threads,
        )

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        await super().shutdown(sockets)
        structlog.get_logger().info("stopped")
        # Python would wait for any thread that still computes for a request that was cut off.
        timer = threading.Timer(EXIT_SECONDS, os._exit, [0])
        timer.daemon = True
        timer.start()

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Unlike uvicorn's, does not raise the signal again: an orderly stop exits with 0."""
        self.force_exit = self.should_exit and sig == signal.SIGINT
        self.should_exit = self._service.draining = True


def run(service: Service, port: int) -> None:
    settings = service.settings
    check_exposure(settings)
    # Requests run side by side on small matrices, and BLAS counts the host's cores, not the limit.
    threadpool_limits(1, "blas")
    # After each system call the loop waits this long for a worker to give up the interpreter.
    sys.setswitchinterval(0.001)
    with listen(settings.host, port) as listener, json_logging(settings.log_level):
        Server(service, listener).run()
