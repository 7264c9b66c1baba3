"""DataFrames to series and back. They go through the file reader, so the same rules hold."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pyarrow

from tvnn.errors import InputError
from tvnn.schemas.common import Notice, Series, Time
from tvnn.series.frame import check_names
from tvnn.series.stamps import ISO_START
from tvnn.tables.options import ReadOptions
from tvnn.tables.read import read_table


@contextmanager
def as_file(data: pd.DataFrame, options: ReadOptions) -> Iterator[tuple[Path, ReadOptions]]:
    """The DataFrame as a Parquet file, and the options that read it."""
    table = data.rename(columns=str)
    check_names(list(table.columns))
    index = table.index
    if isinstance(index, pd.PeriodIndex):
        index = index.to_timestamp()
    # Unnamed whole numbers are pandas' own row labels, often with holes left by a filter.
    if index.name is not None or not pd.api.types.is_integer_dtype(index):
        names = [str(name or f"index{level or ''}") for level, name in enumerate(index.names)]
        levels = index.to_frame(index=False).set_axis(names, axis=1)
        if index.nlevels == 1 and index.dtype.kind in "Mmif" and not options.transpose:
            options = options.model_copy(update={"time_column": options.time_column or names[0]})
        own = levels[[name for name in names if name not in table.columns]]
        table = pd.concat([own, table.reset_index(drop=True)], axis=1)
    with tempfile.TemporaryDirectory(prefix="tvnn-") as folder:
        path = Path(folder) / "DataFrame.parquet"
        try:
            table.to_parquet(path, index=False)
        except pyarrow.ArrowException:
            # A column of mixed types: as text, the reader names the cell that does not fit.
            mixed = [name for name in table.columns if table[name].dtype == object]
            table.astype(dict.fromkeys(mixed, "string")).to_parquet(path, index=False)
        yield path, options


def read(data: pd.DataFrame | Path, options: ReadOptions) -> tuple[list[Series], list[Notice]]:
    if isinstance(data, Path):
        table = read_table(data, options)
    elif isinstance(data, pd.DataFrame):
        with as_file(data, options) as (path, completed):
            table = read_table(path, completed)
    else:
        raise InputError(
            f"The data is a {type(data).__name__}. Give a DataFrame, a file's path or a "
            "tvnn.schemas.common.Series."
        )
    return [frame.to_series() for frame in table.frames], table.notices


def time_index(times: list[Time], like: object = None) -> pd.Index:
    """Dates become timestamps, in the zone or the periods of the DataFrame `like`."""
    first = times[0] if times else None
    if not (isinstance(first, str) and ISO_START.match(first)) or "W" in first:
        return pd.Index(times, name="time")
    zoned = pd.Timestamp(first).tz
    stamps = pd.to_datetime([str(time) for time in times], format="ISO8601", utc=zoned is not None)
    given = like.index if isinstance(like, pd.DataFrame) else pd.Index([])
    if isinstance(given, pd.PeriodIndex):
        return stamps.to_period(given.freqstr).rename(given.name)
    if zoned is not None:
        stamps = stamps.tz_convert(getattr(given, "tz", None) or zoned)
    return stamps.rename(given.name if isinstance(given, pd.DatetimeIndex) else "time")
