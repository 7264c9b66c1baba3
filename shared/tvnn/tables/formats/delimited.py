"""CSV, TSV and their relatives."""

import codecs
import csv
import io
import re
from itertools import chain

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tvnn.errors import InputError
from tvnn.series.limits import MAX_CELLS, MAX_ROWS, check_limit
from tvnn.tables.formats.cells import MOMENT, NUMBERS, matches, plain
from tvnn.tables.formats.sheet import Cells

SEPARATORS = ("\t", ";", "|", ",", " ")  # A tie goes to the first.
VALUE = "|".join([*NUMBERS.values(), MOMENT])
SAMPLE = 6000  # Bytes from each end of the file, to find its separator in.
CHUNK = 2**18


def to_utf8(data: bytes) -> bytes:
    if data.isascii() and b"\0" not in data:  # Spares a copy of a large file.
        return data
    best = charset_normalizer.from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if best is None:
        raise InputError(
            "The file is not text (UTF-8, UTF-16 or Windows-1252), xlsx, Parquet or EDF. "
            "Save it in one of these forms.",
            code="unreadable_file",
        )
    return data.removeprefix(codecs.BOM_UTF8) if best.encoding == "utf_8" else str(best).encode()


def split_cells(data: bytes) -> tuple[Cells, str]:
    """The cells of UTF-8 text, and the separator between them."""
    if b"\r" in data:
        data = data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    ends = data if len(data) <= 2 * SAMPLE else data[:SAMPLE] + b"\n" + data[-SAMPLE:]
    separator = _separator(ends.decode(errors="ignore"))
    if separator == " ":
        data = re.sub(rb"(?m)^ | $", b"", re.sub(b" +", b" ", data))
    if _lacks_corner(data, separator):
        data = separator.encode() + data
    return _cells_in_place(data, separator) or _quoted_cells(data, separator), separator


def _lacks_corner(data: bytes, separator: str) -> bool:
    """R's write.table gives the column of row names no cell in the header."""
    lines = data[:100_000].decode(errors="ignore").split("\n", 20)[:-1]
    if len(lines) < 3:
        return False
    header, *rows = (next(csv.reader([line], delimiter=separator), []) for line in lines)
    if {len(row) for row in rows} != {len(header) + 1} or not any(row[-1].strip() for row in rows):
        return False
    if all(line.startswith(f'"{number}"') for number, line in enumerate(lines[1:], 1)):
        return True
    names = [row[0] for row in rows]
    return len(set(names)) == len(names) and not matches(plain(pa.array(names)), VALUE).any()


def _cells_in_place(data: bytes, separator: str) -> Cells | None:
    """Cells as places in the file's own bytes, which halves the time and memory of reading.

    None if a quote may hide a separator, a line end or another quote.
    """
    codes = np.frombuffer(data, dtype=np.uint8)
    chunks = {start: codes[start : start + CHUNK] for start in range(0, len(codes), CHUNK)}
    rows, separators = (
        sum(int(np.count_nonzero(chunk == ord(mark))) for chunk in chunks.values())
        for mark in ("\n", separator)
    )
    check_limit(rows, MAX_ROWS, "rows")
    check_limit(rows + separators, MAX_CELLS, "cells")
    bounds = np.empty((rows + separators + 1, 2), dtype=np.int32)
    bounds[0, 0], bounds[-1, 1] = 0, len(data)
    line_ends, cells = [], 0
    for start, chunk in chunks.items():
        found = np.flatnonzero((chunk == ord(separator)) | (chunk == ord("\n")))
        bounds[cells : cells + len(found), 1] = found + start
        bounds[cells + 1 : cells + len(found) + 1, 0] = found + (start + 1)
        line_ends.append(np.flatnonzero(chunk[found] == ord("\n")) + cells + 1)
        cells += len(found)
    if b'"' in data:
        quoted = np.flatnonzero(codes.take(bounds[:, 0], mode="clip") == ord('"'))
        first, last = bounds[quoted, 0], bounds[quoted, 1] - 1
        if (
            data.count(b'"') != 2 * len(quoted)
            or ((last <= first) | (codes[last] != ord('"'))).any()
        ):
            return None
        bounds[quoted] += np.array([1, -1], dtype=np.int32)
    buffers = [None, pa.py_buffer(bounds), pa.py_buffer(data)]
    texts = pa.Array.from_buffers(pa.string(), bounds.size - 1, buffers)
    edges = np.concatenate([[0], *line_ends, [cells + 1]])
    return Cells(texts, edges[:-1], np.diff(edges), stride=2)


def _quoted_cells(data: bytes, separator: str) -> Cells:
    # An unclosed quote would swallow every later row, and this mark with them.
    lines = chain(io.TextIOWrapper(io.BytesIO(data), "utf-8"), ["\n", "\0"])
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        cells = Cells.of_rows(reader)
        if cells.texts[-1].as_py() == "\0":
            return cells
        place = f"in row {len(cells.starts)}"
    except csv.Error:
        place = f"before line {reader.line_num}"
    raise InputError(
        f'A quotation mark (") {place} is never closed. Close it or remove it.',
        code="unreadable_file",
    )


def _separator(sample: str) -> str:
    """The one that leaves the most of the file as whole numbers and times.

    General sniffers count separators in each line, and so are misled by the titles, settings and
    decimal commas of instrument exports.
    """
    lines = sample.split("\n")
    marks = [mark for mark in SEPARATORS if mark in sample]
    if (
        marks[:1] == [","]
        and len({line.count(",") for line in lines[:20] if line}) == 1
        and "," in lines[0]
    ):
        return ","  # The usual file: no rival, and as many commas in the header as below it.
    scores = {}
    for separator in marks:
        rows = (next(csv.reader([line], delimiter=separator), []) for line in lines)
        cells = plain(pa.array(list(chain.from_iterable(rows)), pa.string()))
        values = cells.filter(matches(cells, VALUE))
        scores[separator] = pc.sum(pc.binary_length(values)).as_py() or 0
    if scores.keys() - {" "}:
        scores[" "] = scores.get(" ", 0) / 2  # Dates and names hold spaces of their own.
    best = max(scores, key=scores.__getitem__, default=",")
    # 1,5 or 2024-01-01 08:00 under a header of one name is a single column.
    filled = pa.array([line for line in lines if line.strip()], pa.string())
    whole = matches(plain(filled), VALUE)
    header = filled[int(whole.argmax()) - 1].as_py() if whole.any() and not whole[0] else best
    spaced = best == " " and not any(" " in line.strip() for line in lines[-3:])
    return "\t" if spaced or (whole.any() and whole.mean() > 0.5 and best not in header) else best
