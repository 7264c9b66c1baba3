"""CSV, TSV and their relatives."""

import csv
import io
import re
from itertools import chain

import charset_normalizer
import pyarrow as pa
import pyarrow.compute as pc

from tvnn.errors import InputError
from tvnn.tables.formats.cells import MOMENT, NUMBERS, matches, plain
from tvnn.tables.formats.sheet import Cells
from tvnn.tables.limits import MAX_CELLS, MAX_ROWS, check_limit

SEPARATORS = ("\t", ";", "|", ",", " ")  # A tie goes to the first.
VALUE = "|".join([*NUMBERS.values(), MOMENT])
SAMPLE = 20_000  # Characters, from each end of the file.


def decode(data: bytes) -> str:
    best = charset_normalizer.from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if best is None:
        raise InputError(
            "The file is not text (UTF-8, UTF-16 or Windows-1252), xlsx, Parquet or EDF. "
            "Save it in one of these forms.",
            code="unreadable_file",
        )
    return str(best)


def split_cells(text: str) -> tuple[Cells, str]:
    """The cells, and the separator between them."""
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    separator = _separator(text)
    if separator == " ":
        text = _single_spaced(text)
    check_limit(text.count("\n"), MAX_ROWS, "rows")
    check_limit(text.count(separator), MAX_CELLS, "cells")
    rows = pc.split_pattern(pa.array([text], pa.large_string()), "\n").values
    rows = pc.split_pattern(rows, separator)
    if '"' not in text:
        return Cells.of_lists(rows), separator
    quoted = rows.values.filter(pc.match_substring(rows.values, '"'))
    if matches(quoted, ' *"[^"]*" *').all():  # No quote hides a separator or a line end.
        unquoted = pa.ListArray.from_arrays(rows.offsets, pc.utf8_trim(rows.values, ' "'))
        return Cells.of_lists(unquoted), separator
    del rows, quoted
    return _quoted_cells(text, separator), separator


def _quoted_cells(text: str, separator: str) -> Cells:
    # An unclosed quote would swallow every later row, and this mark with them.
    lines = chain(io.StringIO(text), ["\n", "\0"])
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


def _separator(text: str) -> str:
    """The one that leaves the most of the file as whole numbers and times.

    General sniffers count separators in each line, and so are misled by the titles, settings and
    decimal commas of instrument exports.
    """
    sample = text if len(text) <= 2 * SAMPLE else f"{text[:SAMPLE]}\n{text[-SAMPLE:]}"
    lines = sample.split("\n")
    scores = {}
    for separator in (mark for mark in SEPARATORS if mark in sample):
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


def _single_spaced(text: str) -> str:
    return re.sub(r"(?m)^ | $", "", re.sub(" +", " ", text))
