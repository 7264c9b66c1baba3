"""What the serving and load benchmarks share: an ILI model behind a real server."""

import argparse
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import orjson

from benchmarks.tasks import Dataset
from tvnn.schemas.common import Series
from tvnn.series.frame import Frame
from tvnn.store import Store

REQUESTS = 256
HORIZON = 12


def add_model_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--store", type=Path, help="keeps the model `ili`, to train it only once")
    parser.add_argument("--steps", type=int, help="a smaller training budget, for a quick look")


@contextmanager
def store_with_model(data: Dataset, options: argparse.Namespace) -> Iterator[Path]:
    """The default recipe, trained on the first 80% of the rows."""
    with tempfile.TemporaryDirectory() as scratch:
        store = Store(options.store or Path(scratch))
        if not store.refs("forecaster", "ili"):
            from tvnn.schemas.training import TrainSettings
            from tvnn_forecast.training.train import train

            frame, _ = Frame.from_series(Series(**data.series(0, int(0.8 * len(data.values)))))
            train([frame], TrainSettings(horizon=HORIZON, steps=options.steps)).publish(
                store, "ili"
            )
        yield store.root


def forecast_requests(data: Dataset, model: str = "ili", rows: int = 256) -> list[dict[str, Any]]:
    """Each has other rows and dates, so that no cache could answer for another."""
    stops = range(len(data.values) - REQUESTS, len(data.values))
    return [
        {"model": model, "series": data.series(stop - rows, stop), "horizon": HORIZON}
        for stop in stops
    ]


def on_the_wire(path: str, document: object) -> bytes:
    body = orjson.dumps(document)
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    return f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body


def split_reply(received: bytes | bytearray) -> tuple[int, bytes] | None:
    """The status and the body, once all of the reply has come."""
    start = received.find(b"\r\n\r\n") + 4
    if start < 4:
        return None
    length = received.index(b"content-length:") + len(b"content-length:")
    if len(received) < start + int(received[length : received.index(b"\r", length)]):
        return None
    return int(received[9:12]), bytes(received[start:])


class Caller:
    """One kept connection. A full HTTP client would add its own time to both sides of a ratio."""

    def __init__(self, port: int) -> None:
        self.socket = socket.create_connection(("127.0.0.1", port), timeout=60)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def call(self, request: bytes) -> bytes:
        self.socket.sendall(request)
        received = bytearray()
        while (reply := split_reply(received)) is None:
            if not (part := self.socket.recv(2**18)):
                raise ConnectionError("the server closed the connection")
            received += part
        if reply[0] != 200:
            raise RuntimeError(f"{reply[0]}: {reply[1]!r}")
        return reply[1]
