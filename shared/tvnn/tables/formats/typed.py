"""Columns that know their type, from Parquet or a DataFrame. Their numbers are never text."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tvnn.series.limits import MAX_MAGNITUDE, check_shape
from tvnn.tables.formats.cells import EMPTY, NUMBER, TEXT, TIME, Marks, classify
from tvnn.tables.formats.sheet import Sheet, TypedCells


def typed_sheet(table: pa.Table, marks: Marks) -> Sheet:
    """The sheet that a CSV of the table would give. Columns of lists or records are passed over."""
    flat = [at for at, kind in enumerate(table.schema.types) if not pa.types.is_nested(kind)]
    names, arrays = [table.field(at).name for at in flat], [_plain(table[at]) for at in flat]
    height, width = table.num_rows + 1, len(flat)
    check_shape(height - 1, width)
    kinds, numbers = np.empty((width, height), np.uint8), np.full((width, height), np.nan)
    kinds[:, 0], numbers[:, 0] = classify(pa.array(names, pa.large_string()), "point", marks)
    for array, own, values in zip(arrays, kinds[:, 1:], numbers[:, 1:], strict=True):
        if pa.types.is_integer(array.type) or pa.types.is_floating(array.type):
            given = array.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
            usable = np.abs(given) <= MAX_MAGNITUDE
            own[:] = np.where(usable, NUMBER, np.where(np.isnan(given), EMPTY, TEXT))
            np.copyto(values, given, where=usable)
        elif pa.types.is_timestamp(array.type):
            own[:] = np.where(array.is_valid(), TIME, EMPTY)
        else:
            own[:], values[:] = classify(
                array.cast(pa.large_string()).fill_null(""), "point", marks
            )
    cells = TypedCells(names, arrays)
    return Sheet(cells, kinds.T, numbers.T, np.arange(height), np.arange(width), "point", marks)


def _plain(chunks: pa.ChunkedArray) -> pa.Array:
    """Categories as their values, times in microseconds, and durations as seconds."""
    array = chunks.combine_chunks()
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    if pa.types.is_timestamp(array.type):
        return array.cast(pa.timestamp("us", array.type.tz), safe=False)
    if pa.types.is_duration(array.type):
        microseconds = array.cast(pa.duration("us"), safe=False).cast(pa.int64())
        return pc.divide(microseconds.cast(pa.float64(), safe=False), 1e6)
    return array
