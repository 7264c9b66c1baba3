"""The tables that go in and out: pandas, Polars, Arrow and NumPy, and results in long form."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tvnn.errors import InputError
from tvnn.schemas.common import Time
from tvnn.series.arrays import Integers

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa


class Like(NamedTuple):
    """How the user's table held its times and ids. Results' tables do the same."""

    times: "pd.Index | None" = None
    """Empty, with the zone or the periods."""
    types: Mapping[str, "pa.DataType"] = {}
    """Of "id" and "time", where each was one typed column."""
    library: str = "pandas"

    def frame(self, table: "pd.DataFrame") -> Any:
        """As a frame of the user's library."""
        if self.library == "pandas":
            return table.assign(id=self.ids(table["id"])) if "id" in table else table
        import narwhals as nw

        return nw.from_arrow(self.arrow(table), backend=self.library).to_native()  # type: ignore[arg-type]

    def ids(self, texts: "pd.Series[Any]") -> "pd.Series[Any]":
        import pyarrow as pa

        if "id" not in self.types:
            return texts
        typed = _as_type(pa.array(texts), self.types["id"])
        return typed.to_pandas().set_axis(texts.index)  # type: ignore[no-any-return]

    def arrow(self, table: "pd.DataFrame") -> "pa.Table":
        import pyarrow as pa

        columns = {str(name): pa.array(column) for name, column in table.items()}
        for name in self.types.keys() & columns.keys():
            # Numbers such as 20250131 were read as dates, and stay so.
            dated = {pa.types.is_temporal(each) for each in (self.types[name], columns[name].type)}
            if name == "id" or len(dated) == 1:
                columns[name] = _as_type(columns[name], self.types[name])
        return pa.table(columns)


def _as_type(array: "pa.Array", kind: "pa.DataType") -> "pa.Array":
    """Unchanged if the values do not fit, as where the ids are groups that a design names."""
    import pyarrow as pa

    with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
        if pa.types.is_dictionary(kind):
            return array.cast(kind.value_type).dictionary_encode()
        return array.cast(kind)
    return array


def table_of(data: object) -> "tuple[pd.DataFrame | pa.Table, str]":
    """The data as the reader takes it, and the library in which to answer."""
    import pandas as pd

    if isinstance(data, np.ndarray):
        data = _from_numpy(data)
    if isinstance(data, pd.Series):
        data = data.to_frame("value" if data.name is None else data.name)
    if isinstance(data, pd.DataFrame):
        return data, "pandas"
    import narwhals as nw

    frame = nw.from_native(data, pass_through=True, allow_series=True)
    if isinstance(frame, nw.Series):
        frame = frame.alias(frame.name or "value").to_frame()
    if not isinstance(frame, nw.DataFrame):
        fix = "Give a DataFrame or a file's path."
        if isinstance(frame, nw.LazyFrame):
            fix = "Collect or compute it first."
        raise InputError(f"`data` is of type {type(data).__name__}. {fix}")
    return frame.to_arrow(), frame.implementation.value


def pandas_of(frame: Any) -> "pd.DataFrame":
    import pandas as pd

    return frame if isinstance(frame, pd.DataFrame) else frame.to_pandas()


def _from_numpy(array: np.ndarray) -> "pd.DataFrame | pd.Series[Any]":
    import pandas as pd

    if not 1 <= array.ndim <= 3:
        raise InputError(
            f"`data` has {array.ndim} dimensions. Give [rows], [rows, columns] or "
            "[series, rows, columns]."
        )
    if array.ndim < 3:
        return pd.Series(array) if array.ndim == 1 else pd.DataFrame(array)
    series, rows, columns = array.shape
    index = pd.MultiIndex.from_product([range(series), range(rows)], names=["id", "time"])
    return pd.DataFrame(array.reshape(series * rows, columns), index)


class Block(NamedTuple):
    """Part of a result: some series with the same times and columns."""

    places: ArrayLike
    """Of those series, in the result's order."""
    ids: Sequence[str | None]
    times: Sequence[Time]
    columns: Sequence[str]
    measures: Mapping[Any, ArrayLike]
    """Each is [times, series, columns]. With one series, that axis may be left out."""

    def measure(self, name: object) -> np.ndarray:
        """[series, columns, times]."""
        shape = len(self.times), len(self.ids), len(self.columns)
        return np.asarray(self.measures[name], float).reshape(shape).transpose(1, 2, 0)


def long_form(blocks: Sequence[Block], names: Sequence[Any], like: Like) -> "pd.DataFrame":
    """A row for each id, column and time, in that order, and a column for each named measure."""
    import pandas as pd

    from tvnn.results.times import time_index

    shapes = np.array([(len(each.ids), len(each.columns), len(each.times)) for each in blocks])
    firsts = shapes.cumsum(axis=0) - shapes
    pairs = zip(shapes, firsts, strict=True)
    series, columns, times = np.hstack(
        [np.indices(n).reshape(3, -1) + at[:, None] for n, at in pairs]
    )
    order: Integers = np.hstack([each.places for each in blocks])[series].argsort(kind="stable")

    def texts(distinct: list[str | None], rows: Integers) -> Any:
        return pd.Series(np.array(distinct, dtype=object)).array.take(rows[order])

    keys = {
        "id": texts([id for each in blocks for id in each.ids], series),
        "time": time_index([time for each in blocks for time in each.times], like)[times[order]],
        "column": texts([name for each in blocks for name in each.columns], columns),
    }
    numbers = {
        name: np.concatenate([each.measure(name).ravel() for each in blocks])[order]
        for name in names
    }
    return pd.DataFrame(keys | numbers, copy=False)
