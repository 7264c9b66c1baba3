"""Limits on what callers may hold: requests in flight, bodies, replies and time to send them."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import ClassVar

import anyio
from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive

from tvnn.errors import UnavailableError
from tvnn.server.replies import LimitExceeded
from tvnn.server.settings import MEBIBYTE, ServerSettings

MIN_BYTES_PER_SECOND = 32 * 1024
MAX_UPLOADS = 8
FULL_BODIES_HELD = 4
SMALL_BYTES = 64 * 1024
FORM_BYTES = MEBIBYTE
"""For what a form holds beside its file."""
LINGER_SECONDS = 5


def overloaded() -> LimitExceeded:
    return LimitExceeded(503, "overloaded", "The service is at capacity. Try again shortly.")


class Capacity:
    """What all requests hold together. Only the event loop touches it."""

    def __init__(self, settings: ServerSettings) -> None:
        self.settings = settings
        self.max_bytes = FULL_BODIES_HELD * settings.max_body_bytes
        """Of the bodies that are held, and likewise of the replies."""
        self.in_flight = 0
        self.uploads = 0
        self.body_bytes = 0
        self.reply_bytes = 0

    @property
    def full(self) -> bool:
        return self.in_flight >= self.settings.max_in_flight


class RequestBudget:
    """One request's share of the capacity, and the only way to its body."""

    current: ClassVar[ContextVar["RequestBudget"]] = ContextVar("budget")

    def __init__(self, capacity: Capacity, headers: dict[bytes, bytes], receive: Receive) -> None:
        self.is_upload = False
        self.cells = 0
        """A JSON body's values, which are counted only where they can be many."""
        self._capacity = capacity
        self._receive = receive
        self._chunked = b"transfer-encoding" in headers
        self._declared = int(headers.get(b"content-length", 0))
        self._unread = self._chunked or self._declared > 0
        self._started = time.monotonic()
        self._body: bytes | None = None
        self._watch: asyncio.Task[None] | None = None
        self._received = self._held = self._unsent = self._in_flight = self._uploads = 0

    @property
    def disconnected(self) -> asyncio.Future[None]:
        """Done when the caller has hung up. Only for a route that has read all of its body."""
        if self._watch is None:
            self._watch = asyncio.create_task(self._until_disconnected())
        return self._watch

    @contextmanager
    def waiting(self, seconds: float, busy: str) -> Iterator[None]:
        """Gives up a wait after `seconds`, saying `busy`, or as soon as the caller hangs up."""
        disconnected = self.disconnected
        if disconnected.done():
            raise ClientDisconnect
        with anyio.move_on_after(seconds) as scope:
            disconnected.add_done_callback(cancel := lambda _: scope.cancel())
            try:
                yield
            finally:
                disconnected.remove_done_callback(cancel)
        if scope.cancelled_caught:
            timed_out = UnavailableError(f"{busy} Try again shortly.", code="overloaded")
            raise ClientDisconnect if disconnected.done() else timed_out

    async def admit(self, is_upload: bool) -> None:
        """Counts the request as in flight. An upload is left for its route to stream; any other
        body is read first, so that slow senders are not counted."""
        capacity, self.is_upload = self._capacity, is_upload
        self._check_size(self._declared)
        if capacity.full or (is_upload and capacity.uploads >= MAX_UPLOADS):
            raise overloaded()
        if is_upload:
            self._uploads = 1
            capacity.uploads += 1
        elif self._unread:
            self._body = await self._read_whole()
            if capacity.full:
                raise overloaded()
        self._in_flight = 1
        capacity.in_flight += 1

    def check_room_for_reply(self) -> None:
        if self._capacity.reply_bytes > self._capacity.max_bytes:
            raise overloaded()

    def needs_slow_close(self, reply: bytes) -> bool:
        """Whether much is still to come in or go out. If so, the request is no longer in flight,
        and its reply is counted until `release`."""
        if not (self._much_unread or len(reply) > SMALL_BYTES):
            return False
        self.release()
        self._unsent = len(reply)
        self._capacity.reply_bytes += len(reply)
        return True

    def release(self) -> None:
        self._capacity.in_flight -= self._in_flight
        self._capacity.uploads -= self._uploads
        self._capacity.body_bytes -= self._held
        self._capacity.reply_bytes -= self._unsent
        self._in_flight = self._uploads = self._held = self._unsent = 0
        if self._watch is not None:
            self._watch.cancel()

    async def receive(self) -> Message:
        if self._body is not None:
            body, self._body = self._body, None
            return {"type": "http.request", "body": body}
        return await (self._read_part() if self._unread else self._receive())

    async def linger(self) -> None:
        """Discards a refused body for a while. Most clients read no reply until they have sent
        everything, and would see a broken connection instead of the reason."""
        with suppress(TimeoutError):
            async with asyncio.timeout(LINGER_SECONDS):
                while self._much_unread:
                    self._unread = (await self._receive()).get("more_body", False)

    @property
    def _much_unread(self) -> bool:
        return self._unread and (self._chunked or self._declared > SMALL_BYTES)

    async def _until_disconnected(self) -> None:
        while (await self._receive())["type"] != "http.disconnect":
            pass

    async def _read_whole(self) -> bytes:
        parts = []
        while self._unread:
            parts.append(part := (await self._read_part()).get("body", b""))
            if self._received > SMALL_BYTES:
                self._held += len(part)
                self._capacity.body_bytes += len(part)
                if self._capacity.body_bytes > self._capacity.max_bytes:
                    raise overloaded()
        body, max_cells = b"".join(parts), self._capacity.settings.max_cells
        if len(body) > min(SMALL_BYTES, max_cells):
            # An upper bound on the JSON values, without parsing them.
            self.cells = sum(map(body.count, (b",", b"[", b"{")))
        if self.cells > max_cells:
            raise LimitExceeded(
                413,
                "too_many_cells",
                f"The body holds more than {max_cells:,} values. Send fewer rows or series at a "
                "time.",
            )
        return body

    async def _read_part(self) -> Message:
        timeout = self._capacity.settings.read_seconds
        credit = self._started + self._received / MIN_BYTES_PER_SECOND - time.monotonic()
        try:
            async with asyncio.timeout(timeout + min(credit, 2 * timeout)):
                message = await self._receive()
        except TimeoutError:
            self._unread = False
            raise LimitExceeded(
                408,
                "slow_body",
                f"The body stalled, or came slower than {MIN_BYTES_PER_SECOND // 1024} KiB a "
                "second. Send it again.",
            ) from None
        self._unread = message.get("more_body", False)
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        self._received += len(message.get("body", b""))
        self._check_size(self._received)
        return message

    def _check_size(self, size: int) -> None:
        settings = self._capacity.settings
        if self.is_upload:
            limit, size = settings.max_upload_bytes, size - FORM_BYTES
            fix = "Keep only the rows and columns that you need, or use the tvnn command."
        else:
            limit, fix = settings.max_body_bytes, "Send fewer rows or series at a time."
        if size > limit:
            shown = f"{limit:,} bytes ({limit / MEBIBYTE:.3g} MiB)"
            raise LimitExceeded(413, "too_large", f"The body is past the limit of {shown}. {fix}")
