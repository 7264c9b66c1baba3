"""pandas DataFrames, with their index as the first columns."""

from typing import Any

import pandas as pd
import pyarrow as pa

from tvnn.series.frame import check_names
from tvnn.tables.layout.vocabulary import Hint, hint
from tvnn.tables.options import ReadOptions


def to_arrow(data: pd.DataFrame, options: ReadOptions) -> tuple[pa.Table, ReadOptions]:
    """The table, and the options that read it: an index of times is named as the time column."""
    columns = {_name(name): column for name, column in data.items()}
    check_names([_name(name) for name in data.columns])
    index, levels = data.index, {}
    # Unnamed whole numbers are pandas' own row labels, often with holes left by a filter.
    if index.name is not None or index.dtype.kind not in "iu":
        for level, given in enumerate(index.names):
            name = f"index{level or ''}" if given is None else _name(given)
            levels[name] = index.get_level_values(level).to_series()
        timely = index.dtype.kind in "Mm" or isinstance(index, pd.PeriodIndex)
        if index.dtype.kind in "if" and hint(name) not in (Hint.SUBJECT, Hint.PLACE):
            timely = all(kind.kind != "M" for kind in data.dtypes)
        if timely and not (options.time_column or options.transpose):
            options = options.model_copy(update={"time_column": name})
    return pa.table({name: _array(each) for name, each in (levels | columns).items()}), options


def _name(label: object) -> str:
    return " / ".join(filter(None, map(str, label))) if isinstance(label, tuple) else str(label)


def _array(column: "pd.Series[Any]") -> pa.Array:
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    try:
        array = pa.array(column, from_pandas=True)
        array[:1].cast(pa.large_string())
    except (pa.ArrowException, OverflowError):
        # Mixed or unusual types: as text, the reader can name the cell that does not fit.
        return pa.array(column.astype("string"), from_pandas=True)
    return array
