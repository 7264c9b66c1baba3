"""JSON lines on stderr, each with its request's id. No line holds a body, a query or a key."""

import logging
import os
import threading
import traceback
from collections import deque
from collections.abc import Iterator, MutableMapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

import orjson
import structlog

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)

MOST_LINES_HELD = 20_000
FLUSH_SECONDS = 0.1

# Lines wait here for a thread, so a slow or stuck reader of stderr costs log lines, not answers.
pending: deque[bytes] = deque(maxlen=MOST_LINES_HELD)


def write(level: str, event: str, fields: MutableMapping[str, Any]) -> None:
    line = {"time": datetime.now(UTC), "level": level, "event": event, **fields}
    if (current := request_id.get()) is not None:
        line["request_id"] = current
    pending.append(orjson.dumps(line, str, orjson.OPT_APPEND_NEWLINE))


class Handler(logging.Handler):
    """Takes both structlog's events and the libraries' records."""

    def emit(self, record: logging.LogRecord) -> None:
        fields = dict(getattr(record, "fields", {}))
        if record.exc_info and (error := record.exc_info[1]):
            fields["error"] = type(error).__name__
            fields["traceback"] = "".join(traceback.format_tb(error.__traceback__))
            # An unexpected error's own words may quote a user's data.
            if self.level == logging.DEBUG:
                fields["message"] = str(error)
        write(record.levelname.lower(), record.getMessage().strip(), fields)


def as_record(_: object, __: str, fields: MutableMapping[str, Any]) -> dict[str, Any]:
    event, error = fields.pop("event"), fields.pop("exc_info", None)
    return {"msg": event, "exc_info": error, "extra": {"fields": fields}}


def flush() -> None:
    text = b"".join([pending.popleft() for _ in range(len(pending))])
    with suppress(OSError):
        while text:
            text = text[os.write(2, text) :]


@contextmanager
def json_logging(level: str) -> Iterator[None]:
    handler = Handler(level.upper())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    logging.getLogger("tvnn").setLevel(level.upper())
    structlog.configure([as_record], logger_factory=lambda *_: logging.getLogger("tvnn"))
    stop = threading.Event()

    def keep_flushing() -> None:
        while not stop.wait(FLUSH_SECONDS):
            flush()
        flush()

    thread = threading.Thread(target=keep_flushing, name="tvnn-log", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(timeout=2)
