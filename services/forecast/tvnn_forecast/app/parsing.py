"""Short cuts through the usual request, which parsing would otherwise take most of the time of.

Each gives up on anything unusual, so every message comes from the ordinary way.
"""

import operator
import re
import struct
from contextlib import suppress
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from tvnn.schemas.common import Notice
from tvnn.schemas.forecast import DEFAULT_QUANTILES, MAX_BATCH, ForecastRequest
from tvnn.series.arrays import Floats
from tvnn.series.frame import Frame
from tvnn.server.validation import validate
from tvnn_forecast.inference.forecaster import Query

SPACE = rb"[ \t\r\n]*+"
OPENING = re.compile(SPACE.join([b"", rb"\{", b'"requests"', b":", rb"\["]))
COMMA = re.compile(SPACE + b",")
CLOSING = re.compile(SPACE.join([b"", rb"\]", rb"\}", b""]))


class Asked(NamedTuple):
    model: str | None
    query: Query
    notices: list[Notice]


def read_request(document: Any) -> Asked:
    """Validates a ForecastRequest, and puts its series on a time axis."""
    if (values := plain_values(document)) is None:
        request = validate(document, ForecastRequest)
        frame, notices = Frame.from_series(request.series)
    else:
        rest = {**document, "series": {**document["series"], "values": []}}
        request = validate(rest, ForecastRequest)
        series = request.series
        frame, notices = Frame.from_array(series.columns, values, series.time, series.id)
    levels = DEFAULT_QUANTILES if request.quantiles is None else request.quantiles
    return Asked(request.model, Query(frame, request.horizon, levels), notices)


def plain_values(document: Any) -> Floats | None:
    """The series' values if they are full rows of finite numbers, in one pass and not two."""
    with suppress(KeyError, TypeError, OverflowError, struct.error):
        rows, width = document["series"]["values"], len(document["series"]["columns"])
        if width and set(map(len, rows)) == {width}:
            cells: list[Any] = reduce(operator.iadd, rows, [])
            values = np.frombuffer(struct.pack(f"{len(cells)}d", *cells))
            # `pack` refuses text and null, but takes true and false for 1 and 0.
            boolean = ((values == 0) | (values == 1)).any() and bool in set(map(type, cells))
            if not boolean and np.isfinite(values).all():
                return values.reshape(-1, width).copy()
    return None


def cut_batch(body: bytes) -> list[memoryview] | None:
    """A guess at the text of each request, which closes two braces: its series' and its own.

    If every piece is JSON, the guess was right. Read one at a time, the pieces stay in the
    processor's cache, need a request's memory and not a batch's, and let other threads run.
    """
    pieces: list[memoryview] = []
    separator = OPENING.match(body)
    while separator and len(pieces) < MAX_BATCH:
        start = separator.end()
        stop = body.find(b"}", body.find(b"}", start) + 1) + 1
        if stop <= start:
            break
        pieces.append(memoryview(body)[start:stop])
        if CLOSING.fullmatch(body, stop):
            return pieces
        separator = COMMA.match(body, stop)
    return None
