"""Small series, and views of a table that read well in assertions."""

from datetime import date, datetime, timedelta

from tvnn.schemas.common import Series
from tvnn.series.frame import Frame


def frame_of(values, time=None, columns=None):
    """A frame and its notice codes. Bare numbers make one column."""
    rows = [row if isinstance(row, list) else [row] for row in values]
    names = columns or list("abcdef"[: len(rows[0])])
    frame, notices = Frame.from_series(Series(columns=names, values=rows, time=time))
    return frame, [notice.code for notice in notices]


def saturdays(count):
    return [str(date(2024, 1, 6) + timedelta(weeks=n)) for n in range(count)]


def minutes(count, apart, start=0):
    first = datetime(2024, 3, 14, 8) + timedelta(minutes=start)
    return [(first + timedelta(minutes=apart * n)).isoformat() for n in range(count)]


def only_series(table):
    (frame,) = table.frames
    return frame.to_series()


def column(table, index=0):
    return [row[index] for row in only_series(table).values]


def codes(table):
    return {notice.code for notice in table.notices}


def notice_text(table):
    return " ".join(notice.message for notice in table.notices)
