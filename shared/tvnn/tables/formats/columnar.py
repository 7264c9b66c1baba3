"""Parquet files and DataFrames, whose columns have types. Their numbers are never text."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tvnn.errors import InputError, quote
from tvnn.series.frame import check_names
from tvnn.series.limits import MAX_UNPACKED_BYTES, check_limit, check_shape
from tvnn.tables.formats.cells import EMPTY, TIME, Markers, classify, classify_numbers
from tvnn.tables.formats.sheet import ColumnCells, Sheet
from tvnn.tables.layout.hints import Hint, hint
from tvnn.tables.layout.replicates import number_repeats, repeated_names
from tvnn.tables.options import ReadOptions


def typed_sheet(table: pa.Table, markers: Markers) -> Sheet:
    """The sheet that a CSV of the table would give. Columns of lists or records are skipped."""
    flat = [at for at, kind in enumerate(table.schema.types) if not pa.types.is_nested(kind)]
    names, arrays = [table.field(at).name for at in flat], [_simple_array(table[at]) for at in flat]
    height, width = table.num_rows + 1, len(flat)
    check_shape(height - 1, width)
    kinds, numbers = np.empty((width, height), np.uint8), np.full((width, height), np.nan)
    kinds[:, 0], numbers[:, 0] = classify(pa.array(names, pa.large_string()), "point", markers)
    for array, own, values in zip(arrays, kinds[:, 1:], numbers[:, 1:], strict=True):
        if pa.types.is_integer(array.type) or pa.types.is_floating(array.type):
            given = array.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
            own[:], values[:] = classify_numbers(given)
        elif pa.types.is_timestamp(array.type):
            own[:] = np.where(array.is_valid(), TIME, EMPTY)
        else:
            encoded = array.cast(pa.large_string()).fill_null("").dictionary_encode()
            which = encoded.indices.to_numpy()
            own[:], values[:] = (
                each[which] for each in classify(encoded.dictionary, "point", markers)
            )
    cells = ColumnCells(names, arrays, [table.field(at).type for at in flat])
    return Sheet.of(cells, kinds.T, numbers.T, "point", markers)


def _simple_array(chunks: pa.ChunkedArray) -> pa.Array:
    """Categories as their values, dates and times in microseconds, and durations as seconds."""
    array = chunks.chunk(0) if chunks.num_chunks == 1 else chunks.combine_chunks()
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    if pa.types.is_string_view(array.type) or pa.types.is_null(array.type):
        return array.cast(pa.large_string())
    if pa.types.is_date(array.type):
        return array.cast(pa.timestamp("us"), safe=False)
    if pa.types.is_timestamp(array.type):
        return array.cast(pa.timestamp("us", array.type.tz), safe=False)
    if pa.types.is_duration(array.type):
        microseconds = array.cast(pa.duration("us"), safe=False).cast(pa.int64())
        return pc.divide(microseconds.cast(pa.float64(), safe=False), 1e6)
    return array


def to_arrow(data: pd.DataFrame, options: ReadOptions) -> tuple[pa.Table, ReadOptions]:
    """The table, and the options that read it: an index of times is named as the time column."""
    names = [_label_text(name) for name in data.columns]
    check_names(names := number_repeats(names) if len(repeated_names(names)) > 1 else names)
    columns = dict(zip(names, (column for _, column in data.items()), strict=True))
    index, levels = data.index, {}
    # Unnamed whole numbers are pandas' own row labels, often with holes left by a filter.
    if index.name is not None or index.dtype.kind not in "iu":
        for level, given in enumerate(index.names):
            name = f"index{level or ''}" if given is None else _label_text(given)
            levels[name] = index.get_level_values(level).to_series()
        time_like = index.dtype.kind in "Mm" or isinstance(index, pd.PeriodIndex)
        if index.dtype.kind in "if" and hint(name) not in (Hint.SUBJECT, Hint.PLACE):
            time_like = all(kind.kind != "M" for kind in data.dtypes)
        if time_like and not (options.time_column or options.transpose):
            options = options.model_copy(update={"time_column": name})
    return pa.table({name: _array(each) for name, each in (levels | columns).items()}), options


def _label_text(label: object) -> str:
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


def parquet_sheet(data: bytes, markers: Markers) -> Sheet:
    try:
        table = _load(data)
        table.validate(full=True)
        for field in table.schema:
            _refuse_periods(field)
        # pandas stores an unnamed index last, and a CSV has it first.
        table = table.rename_columns([_field_name(name) for name in table.column_names])
        order = sorted(range(table.num_columns), key=lambda at: bool(table.field(at).name))
        return typed_sheet(table.select(order), markers)
    except (pa.ArrowException, OSError, ValueError) as error:
        raise InputError(
            "The file is a damaged Parquet file, or holds a type that is not a number, a time or "
            "text. Write it again.",
            code="unreadable_file",
        ) from error


def _load(data: bytes) -> pa.Table:
    import pyarrow.parquet as pq

    meta = pq.read_metadata(pa.BufferReader(data))
    check_shape(meta.num_rows, meta.num_columns)
    unpacked = sum(meta.row_group(n).total_byte_size for n in range(meta.num_row_groups))
    check_limit(unpacked, MAX_UNPACKED_BYTES, "unpacked bytes")
    # Repeated text is stored once, so its real size shows only in the dictionary.
    file = pq.ParquetFile(pa.BufferReader(data), read_dictionary=meta.schema.names)
    table = file.read(use_threads=False)
    for column in table.columns:
        for chunk in column.chunks if pa.types.is_dictionary(column.type) else ():
            lengths = pc.binary_length(chunk.dictionary.cast(pa.large_string()))
            unpacked += pc.sum(lengths.take(chunk.indices)).as_py() or 0
    check_limit(unpacked, MAX_UNPACKED_BYTES, "unpacked bytes")
    return table


def _field_name(name: str) -> str:
    return "" if name.startswith("__index_level_") else name  # An unnamed pandas index.


def _refuse_periods(field: pa.Field) -> None:
    # Arrow knows the type only once pandas has registered it; until then it is in the metadata.
    markers = (getattr(field.type, "extension_name", "").encode(), *(field.metadata or {}).values())
    if b"pandas.period" in markers:
        raise InputError(
            f"The column {quote(_field_name(field.name) or 'index')} holds pandas periods, "
            "which are stored as bare counts. Convert it with to_timestamp() and save the file "
            "again.",
            code="invalid_time",
        )
