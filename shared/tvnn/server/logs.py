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
WRITE_SECONDS = 0.1
LAST_LINES_SECONDS = 2


class JsonLine(logging.Formatter):
    """Takes both structlog's events and the libraries' records."""

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.now(UTC),
            "level": record.levelname.lower(),
            "event": record.getMessage().strip(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info and (error := record.exc_info[1]):
            line["error"] = type(error).__name__
            line["traceback"] = "".join(traceback.format_tb(error.__traceback__))
            # An unexpected error's own words may quote a user's data.
            if logging.getLogger("tvnn").isEnabledFor(logging.DEBUG):
                line["message"] = str(error)
        if (current := request_id.get()) is not None:
            line["request_id"] = current
        return orjson.dumps(line, str).decode()


class StandardError(logging.Handler):
    """Holds lines for a thread, so that a stuck reader of stderr costs log lines and not answers.

    The thread wakes by the clock: waking it for each line would cost more than a 503 does.
    """

    def __init__(self, level: str) -> None:
        super().__init__(level)
        self.setFormatter(JsonLine())
        self._lines: deque[str] = deque(maxlen=MOST_LINES_HELD)

    def emit(self, record: logging.LogRecord) -> None:
        self._lines.append(f"{self.format(record)}\n")

    def write_until(self, stop: threading.Event) -> None:
        while self._lines or not stop.is_set():
            stop.wait(WRITE_SECONDS)
            text = "".join([self._lines.popleft() for _ in range(len(self._lines))]).encode()
            with suppress(OSError):  # Not through sys.stderr, whose lock Python waits for at exit.
                while text:
                    text = text[os.write(2, text) :]


def as_record(_: object, __: str, fields: MutableMapping[str, Any]) -> dict[str, Any]:
    event, error = fields.pop("event"), fields.pop("exc_info", None)
    return {"msg": event, "exc_info": error, "extra": {"fields": fields}}


@contextmanager
def json_logging(level: str) -> Iterator[None]:
    handler, stop = StandardError(level.upper()), threading.Event()
    # No line names its source, thread or process, and finding them is much of a line's cost.
    logging._srcfile = None
    logging.logThreads = logging.logProcesses = logging.logMultiprocessing = False
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    logging.getLogger("tvnn").setLevel(level.upper())
    structlog.configure([as_record], logger_factory=lambda *_: logging.getLogger("tvnn"))
    writer = threading.Thread(target=handler.write_until, args=[stop], daemon=True)
    writer.start()
    try:
        yield
    finally:
        stop.set()
        writer.join(LAST_LINES_SECONDS)
