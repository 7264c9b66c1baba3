"""The largest inputs that are read. Each is checked before the memory is spent."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from tvnn.errors import TooLargeError

share: ContextVar[float] = ContextVar("share", default=1.0)
"""The part of each Size that applies. A service has less memory to give to one file."""


class Size(int):
    """A limit that bounds memory."""


MAX_BYTES = Size(512 * 2**20)
MAX_UNPACKED_BYTES = Size(1024 * 2**20)
MAX_ROWS = Size(10_000_000)
MAX_CELLS = Size(50_000_000)
MAX_COLUMNS = 100_000
MAX_SERIES = 20_000  # In a file.
FRAME_SHARE = 4  # Of each Size, for a table that is in memory already.
MAX_TABLES = 1_000
MAX_MAGNITUDE = 1e100  # Squares and their sums must stay finite.


@contextmanager
def sharing(part: float) -> Iterator[None]:
    token = share.set(part)
    try:
        yield
    finally:
        share.reset(token)


def check_limit(found: int, limit: int, what: str) -> None:
    if isinstance(limit, Size):
        limit = round(limit * share.get())
    if found > limit:
        raise TooLargeError(
            f"The data has {found:,} {what}; the limit is {limit:,}. "
            "Split it, or keep only the rows and columns that you need."
        )


def check_shape(rows: int, columns: int) -> None:
    check_limit(rows, MAX_ROWS, "rows")
    check_limit(columns, MAX_COLUMNS, "columns")
    check_limit(rows * columns, MAX_CELLS, "cells")
