"""JSON lines on stderr, each with its request's id. No line holds a body, a query or a key."""

import logging
import os
import queue
import time
import traceback
from collections.abc import Iterator, MutableMapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from datetime import UTC, datetime
from logging.handlers import QueueHandler, QueueListener
from typing import Any

import orjson
import structlog

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)

MOST_LINES_HELD = 20_000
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
    """Holds no lock while it writes: Python would wait for that lock at exit."""

    def handle(self, record: logging.LogRecord) -> bool:
        with suppress(OSError):
            os.write(2, f"{record.msg}\n".encode())
        return True


def as_record(_: object, __: str, fields: MutableMapping[str, Any]) -> dict[str, Any]:
    event, error = fields.pop("event"), fields.pop("exc_info", None)
    return {"msg": event, "exc_info": error, "extra": {"fields": fields}}


@contextmanager
def json_logging(level: str) -> Iterator[None]:
    """A thread does the writing, so a stuck reader of stderr costs log lines and not answers."""
    lines: queue.Queue[logging.LogRecord] = queue.Queue(MOST_LINES_HELD)
    handler = QueueHandler(lines)
    handler.setLevel(level.upper())
    handler.setFormatter(JsonLine())
    logging.raiseExceptions = False  # A full queue would be reported on stderr.
    # No line names its source, thread or process, and finding them is much of a line's cost.
    logging._srcfile = None
    logging.logThreads = logging.logProcesses = logging.logMultiprocessing = False
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    logging.getLogger("tvnn").setLevel(level.upper())
    structlog.configure([as_record], logger_factory=lambda *_: logging.getLogger("tvnn"))
    QueueListener(lines, StandardError()).start()
    try:
        yield
    finally:
        deadline = time.monotonic() + LAST_LINES_SECONDS
        while lines.unfinished_tasks and time.monotonic() < deadline:
            time.sleep(0.01)
