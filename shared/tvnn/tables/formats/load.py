"""Tells a file's format from its first bytes, whatever it is named, and gives its sheets."""

import gzip
import io
import zlib
from pathlib import Path
from typing import BinaryIO

from tvnn.errors import InputError
from tvnn.schemas.common import Notice
from tvnn.series.limits import MAX_BYTES, check_limit
from tvnn.tables.formats.cells import Markers
from tvnn.tables.formats.columnar import parquet_sheet
from tvnn.tables.formats.delimited import decode, split_cells
from tvnn.tables.formats.sheet import Sheet, infer_decimal
from tvnn.tables.options import ReadOptions

WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def load(source: Path | BinaryIO, options: ReadOptions) -> tuple[list[Sheet], list[Notice]] | bytes:
    """The file's sheets; or the bytes of an EDF recording, which has none."""
    data, markers = _read_bytes(source), Markers.of(options)
    if _is_edf(data):
        return data
    if data.startswith(b"PAR1") and b"\0" in data[:4096]:
        return [parquet_sheet(data, markers)], []
    if data.startswith(WORKBOOK_STARTS):
        from tvnn.tables.formats.workbook import workbook_sheets  # Slow to import.

        return workbook_sheets(data, options.decimal, markers)
    text, quoted = decode(data), b'"' in data
    del data
    cells, separator = split_cells(text)
    del text
    decimal, notices = options.decimal, list[Notice]()
    # Between commas, only a quoted number can hold one.
    if decimal is None and (separator != "," or quoted):
        decimal, notices = infer_decimal(cells.texts, separator, markers)
    return [Sheet.of_text(cells, decimal or "point", markers)], notices


def _read_bytes(source: Path | BinaryIO) -> bytes:
    """The whole of a file, unpacked if it is gzipped."""
    try:
        if isinstance(source, Path):
            check_limit(source.stat().st_size, MAX_BYTES, "bytes")
            with source.open("rb") as file:
                data = file.read() if source.is_file() else _at_most(file)  # A pipe has no size.
        else:
            source.seek(0)
            data = _at_most(source)
    except OSError as error:
        name = source if isinstance(source, Path) else "the file"
        raise InputError(f"Cannot read {name}: {error.strerror}.", code="unreadable_file") from None
    if not data.startswith(b"\x1f\x8b"):
        return data
    try:
        return _at_most(gzip.GzipFile(fileobj=io.BytesIO(data)))
    except (OSError, EOFError, zlib.error):
        raise InputError(
            "The file is a damaged gzip archive. Download it again.", code="unreadable_file"
        ) from None


def _is_edf(data: bytes) -> bool:
    return (
        data.startswith(b"0       ") and b"\n" not in data[:256] and data[252:256].strip().isdigit()
    )


def _at_most(file: BinaryIO | gzip.GzipFile) -> bytes:
    data = io.BytesIO()
    while data.write(file.read(2**20)):
        check_limit(data.tell(), MAX_BYTES, "bytes or more, unpacked")
    return data.getvalue()
