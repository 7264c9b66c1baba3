"""Limits on a connection, for the times when the app has no request to put them on."""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from tvnn.server.settings import ServerSettings

MAX_HEADER_BYTES = 64 * 1024


class Connection(HttpToolsProtocol):
    """uvicorn alone waits for ever on a peer that never ends its headers or reads its reply."""

    settings: ServerSettings
    _timer: asyncio.TimerHandle | None = None
    _header_bytes: int | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        if len(self.connections) > self.settings.max_connections:
            transport.abort()
        self._start_clock()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_clock()
        super().connection_lost(exc)

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._header_bytes = 0

    def on_headers_complete(self) -> None:
        self._header_bytes = None
        self._stop_clock()
        super().on_headers_complete()

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if self._header_bytes is not None:
            self._header_bytes += len(data)
            if self._header_bytes > MAX_HEADER_BYTES:
                self.transport.abort()
        if self.cycle is None or self.cycle.response_complete:
            self._start_clock()

    def pause_writing(self) -> None:
        super().pause_writing()
        self._start_clock()

    def resume_writing(self) -> None:
        super().resume_writing()
        self._stop_clock()

    def _start_clock(self) -> None:
        if self._timer is None:
            unsent = self.transport.get_write_buffer_size()
            self._timer = self.loop.call_later(self.settings.read_seconds, self._expire, unsent)

    def _stop_clock(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
            self._timer = None

    def _expire(self, unsent_before: int) -> None:
        self._timer = None
        if 0 < self.transport.get_write_buffer_size() != unsent_before:
            self._start_clock()  # A long reply is still being read.
        else:
            self.transport.abort()
