"""Parquet files."""

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tvnn.errors import InputError, quote
from tvnn.series.limits import MAX_UNPACKED_BYTES, check_limit, check_shape
from tvnn.tables.formats.cells import Marks
from tvnn.tables.formats.sheet import Sheet
from tvnn.tables.formats.typed import typed_sheet


def parquet_sheet(data: bytes, marks: Marks) -> Sheet:
    try:
        table = _load(data)
        table.validate(full=True)
        for field in table.schema:
            _refuse_periods(field)
        # pandas stores an unnamed index last, and a CSV has it first.
        table = table.rename_columns([_name(name) for name in table.column_names])
        order = sorted(range(table.num_columns), key=lambda at: bool(table.field(at).name))
        return typed_sheet(table.select(order), marks)
    except (pa.ArrowException, OSError, ValueError) as error:
        raise InputError(
            "The file is a damaged Parquet file, or holds a type that is not a number, a time or "
            "text. Write it again.",
            code="unreadable_file",
        ) from error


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
            lengths = pc.binary_length(chunk.dictionary.cast(pa.large_string()))
            unpacked += pc.sum(lengths.take(chunk.indices)).as_py() or 0
    check_limit(unpacked, MAX_UNPACKED_BYTES, "unpacked bytes")
    return table


def _name(name: str) -> str:
    return "" if name.startswith("__index_level_") else name  # An unnamed pandas index.


def _refuse_periods(field: pa.Field) -> None:
    # Arrow knows the type only once pandas has registered it; until then it is in the metadata.
    marks = (getattr(field.type, "extension_name", "").encode(), *(field.metadata or {}).values())
    if b"pandas.period" in marks:
        raise InputError(
            f"The column {quote(_name(field.name) or 'index')} holds pandas periods, which are "
            "stored as bare counts. Convert it with to_timestamp() and save the file again.",
            code="invalid_time",
        )
