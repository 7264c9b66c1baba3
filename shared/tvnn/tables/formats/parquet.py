"""Parquet files. Their columns go through the same rules as those of a CSV."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tvnn.errors import InputError, quote
from tvnn.series.limits import MAX_UNPACKED_BYTES, check_limit, check_shape
from tvnn.tables.formats.sheet import Cells

TEXT = pa.large_string()


def parquet_cells(data: bytes) -> Cells:
    try:
        table = _load(data)
        # pandas stores an unnamed index last, and a CSV has it first.
        pairs = zip(table.schema, table.columns, strict=True)
        columns = [
            pa.concat_arrays([pa.array([_name(field.name)], TEXT), _texts(field, column)])
            for field, column in sorted(pairs, key=lambda pair: bool(_name(pair[0].name)))
            if not pa.types.is_nested(column.type)
        ]
        texts = pa.concat_arrays([pa.array([], TEXT), *columns])
        texts.validate(full=True)
    except (pa.ArrowException, OSError, ValueError) as error:
        raise InputError(
            "The file is a damaged Parquet file, or holds a type that is not a number, a time or "
            "text. Write it again.",
            code="unreadable_file",
        ) from error
    height, width = table.num_rows + 1, len(columns)
    by_row = np.arange(height * width).reshape(width, height).T.ravel()
    return Cells(texts.take(by_row), np.arange(height) * width, np.full(height, width))


def _load(data: bytes) -> pa.Table:
    meta = pq.read_metadata(pa.BufferReader(data))
    check_shape(meta.num_rows, meta.num_columns)
    unpacked = sum(meta.row_group(n).total_byte_size for n in range(meta.num_row_groups))
    check_limit(unpacked, MAX_UNPACKED_BYTES, "unpacked bytes")
    # Repeated text is stored once, so its real size shows only in the dictionary.
    file = pq.ParquetFile(pa.BufferReader(data), read_dictionary=meta.schema.names)
    table = file.read(use_threads=False)
    for column in table.columns:
        for chunk in column.chunks if pa.types.is_dictionary(column.type) else ():
            lengths = pc.binary_length(chunk.dictionary.cast(TEXT))
            unpacked += pc.sum(lengths.take(chunk.indices)).as_py() or 0
    check_limit(unpacked, MAX_UNPACKED_BYTES, "unpacked bytes")
    return table


def _name(name: str) -> str:
    return "" if name.startswith("__index_level_") else name  # An unnamed pandas index.


def _texts(field: pa.Field, chunks: pa.ChunkedArray) -> pa.Array:
    column = chunks.combine_chunks()
    # Arrow knows the type only once pandas has registered it; until then it is in the metadata.
    marks = (getattr(field.type, "extension_name", "").encode(), *(field.metadata or {}).values())
    if b"pandas.period" in marks:
        raise InputError(
            f"The column {quote(_name(field.name) or 'index')} holds pandas periods, which are "
            "stored as bare counts. Convert it with to_timestamp() and save the file again.",
            code="invalid_time",
        )
    if pa.types.is_duration(column.type):
        seconds = column.cast(pa.duration("us"), safe=False).cast(pa.int64())
        column = pc.divide(seconds.cast(pa.float64(), safe=False), 1e6)
    return column.cast(TEXT).fill_null("")
