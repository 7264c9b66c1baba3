"""Times from the wire, as pandas holds them."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from tvnn.results.frames import Like
from tvnn.schemas.common import Time
from tvnn.series.timestamps import ISO_START


def index_like(data: pd.DataFrame, time_columns: Sequence[str]) -> pd.Index:
    """An empty index with the zone or the periods of the DataFrame's times."""
    if isinstance(data.index, pd.DatetimeIndex | pd.PeriodIndex | pd.TimedeltaIndex):
        return data.index[:0]
    for name in time_columns:
        if name in data.index.names:
            return data.index.get_level_values(name)[:0]
        if name in data.columns:
            return data.iloc[:0].set_index(name).index.rename("time")
    return pd.Index([], name="time")


def timed_table(
    rows: Sequence[Mapping[str, object]], times: Sequence[str], like: Like
) -> pd.DataFrame:
    """The rows as a table, in which the columns `times` hold times."""
    table = pd.DataFrame(rows)
    for name in times:
        given: dict[int, Any] = {
            at: row[name] for at, row in enumerate(rows) if row[name] is not None
        }
        table[name] = pd.Series(time_index(list(given.values()), like), list(given))
    return table


def time_index(times: Sequence[Time], given: Like) -> pd.Index:
    """Dates become timestamps, and seconds durations, of the kind that the user's own were."""
    first, like = times[0] if times else None, given.times
    if isinstance(like, pd.TimedeltaIndex) and not isinstance(first, str):
        return pd.to_timedelta(pd.Index(times), unit="s").rename(like.name)
    if not (isinstance(first, str) and ISO_START.match(first)) or "W" in first:
        return pd.Index(times, name="time")
    zoned = pd.Timestamp(first).tz
    stamps = pd.to_datetime(list(map(str, times)), format="ISO8601", utc=zoned is not None)
    if isinstance(like, pd.PeriodIndex):
        return stamps.to_period(like.freqstr).rename(like.name)
    if zoned is not None:
        stamps = stamps.tz_convert(getattr(like, "tz", None) or zoned)
    return stamps.rename(like.name if isinstance(like, pd.DatetimeIndex) else "time")
