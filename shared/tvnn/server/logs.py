"""JSON lines on stderr, each with its request's id. No line holds a body, a query or a key."""

import logging
import os
import sys
import threading
import traceback
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import partial

import orjson
import structlog
from structlog.typing import EventDict, Processor

MAX_LINES_HELD = 20_000
WRITE_SECONDS = 0.1
LAST_LINES_SECONDS = 2


class BufferedStderr:
    """Holds lines for a thread, so that a stuck reader of stderr costs log lines and not answers.

    The thread wakes by the clock: waking it for each line would cost more than a 503 does.
    """

    def __init__(self) -> None:
        self._lines: deque[str] = deque(maxlen=MAX_LINES_HELD)
        self.write = self._lines.append

    def flush(self) -> None:
        """The thread does that."""

    def write_until(self, stop: threading.Event) -> None:
        while self._lines or not stop.is_set():
            stop.wait(WRITE_SECONDS)
            text = "".join([self._lines.popleft() for _ in range(len(self._lines))]).encode()
            with suppress(OSError):  # Not through sys.stderr, whose lock Python waits for at exit.
                while text:
                    text = text[os.write(2, text) :]


def lay_out(with_message: bool, _: object, __: str, fields: EventDict) -> EventDict:
    """An unexpected error's own message may quote a user's data, so it is usually left out."""
    level, event, info = fields.pop("level"), fields.pop("event"), fields.pop("exc_info", None)
    line = {"time": datetime.now(UTC), "level": level, "event": event.strip(), **fields}
    if info and (error := info[1] if isinstance(info, tuple) else sys.exception()):
        line["error"] = type(error).__name__
        line["traceback"] = "".join(traceback.format_tb(error.__traceback__))
        if with_message:
            line["message"] = str(error)
    return line


@contextmanager
def json_logging(level: str) -> Iterator[None]:
    """For the service's own events at `level`, and the libraries' warnings and errors."""
    stderr, stop = BufferedStderr(), threading.Event()
    processors: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        partial(lay_out, level == "debug"),
        structlog.processors.JSONRenderer(lambda line, **_: orjson.dumps(line, str).decode()),
    ]
    structlog.configure(
        processors,
        structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.WriteLoggerFactory(stderr),  # type: ignore[arg-type]
        cache_logger_on_first_use=True,
    )
    formatter, handler = structlog.stdlib.ProcessorFormatter, logging.StreamHandler(stderr)
    handler.setFormatter(formatter(processors=[formatter.remove_processors_meta, *processors]))
    handler.setLevel(level.upper())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    writer = threading.Thread(target=stderr.write_until, args=[stop], daemon=True)
    writer.start()
    try:
        yield
    finally:
        stop.set()
        writer.join(LAST_LINES_SECONDS)
