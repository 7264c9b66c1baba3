"""CSV, TSV and their relatives."""

import csv
import logging
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from tvnn.errors import InputError
from tvnn.series.limits import MAX_CELLS, MAX_ROWS, check_limit
from tvnn.tables.formats.cells import VALUE, matches, normalise
from tvnn.tables.formats.sheet import TextCells

SEPARATORS = ("\t", ";", "|", ",", " ")  # A tie goes to the first.
SAMPLE = 6000  # Characters from each end of the file, to find its separator in.
CHUNK = 2**18  # Characters that are split at a time.
ROW_END = "\n\x1e\n"
AS_TEXT = arrow_csv.ConvertOptions(
    column_types={"cell": pa.string()},
    null_values=[ROW_END.strip("\n")],
    strings_can_be_null=True,
    quoted_strings_can_be_null=False,
    check_utf8=False,
)
# `decode` reports bytes that are no text, so Beautiful Soup need not print its own warning.
logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())


def decode(data: bytes) -> str:
    """By its byte order mark; else as UTF-8 if it is valid as that; else as Windows-1252."""
    with suppress(UnicodeDecodeError):
        return data.decode("utf-8-sig")
    from bs4 import UnicodeDammit  # Slow to import.

    decoded = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"])
    text = decoded.unicode_markup or ""
    # Past those encodings it guesses, or replaces what it cannot read.
    guessed = not (decoded.original_encoding or "").startswith(("utf-", "windows-1252"))
    if text and (guessed or decoded.contains_replacement_characters):
        raise InputError(
            "The file is not text (UTF-8, UTF-16 or Windows-1252), xlsx, Parquet or EDF. "
            "Save it in one of these forms.",
            code="unreadable_file",
        )
    return text


def split_cells(text: str) -> tuple[TextCells, str]:
    """The cells of a text, and the separator between them."""
    if "\r" in text:  # Python's csv module, used carelessly on Windows, ends lines with \r\r\n.
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    check_limit(text.count("\n"), MAX_ROWS, "rows")
    separator = _separator(
        text if len(text) <= 2 * SAMPLE else f"{text[:SAMPLE]}\n{text[-SAMPLE:]}"
    )
    if _lacks_corner(text, separator):
        text = f'""{separator}{text}'
    return TextCells.of_chunks(_chunks(text, separator)), separator


def _chunks(text: str, separator: str) -> Iterator[pa.Array]:
    """The cells of some whole rows at a time, with a null after each row."""
    start, size, rows = 0, CHUNK, 0
    while start < len(text):
        stop = text.find("\n", start + size) + 1 or len(text)
        cells = _tokenise(text[start:stop].removesuffix("\n") + "\n", separator)
        if not cells[-1].is_valid:
            yield cells
            start, size, rows = stop, CHUNK, rows + cells.null_count
        elif stop < len(text):  # The chunk ends between quotes.
            size *= 4
        else:
            raise InputError(
                f'A quotation mark (") in row {rows + cells.null_count + 1} is never closed. '
                "Close it or remove it.",
                code="unreadable_file",
            )


def _tokenise(lines: str, separator: str) -> pa.Array:
    if separator == " ":
        lines = re.sub("  +", " ", lines).replace("\n ", "\n").lstrip(" ")
    if len(lines) > MAX_CELLS:  # One endless row.
        check_limit(lines.count(separator) + 2 * lines.count("\n"), MAX_CELLS, "cells or more")
    return (_split_quoted if '"' in lines else _split_plain)(lines, separator)


def _split_plain(lines: str, separator: str) -> pa.Array:
    """With no quotes, a cell is the bytes between two marks."""
    marks = f"{separator}\n".encode()
    data = lines.encode().replace(b"\n", marks)
    codes = np.frombuffer(data, np.uint8)
    ends = np.flatnonzero((codes == marks[0]) | (codes == marks[1]))
    offsets = np.append(0, ends - np.arange(len(ends))).astype(np.int32)
    valid = np.packbits(codes[ends] == marks[0], bitorder="little")
    buffers = map(pa.py_buffer, (offsets, data.translate(None, marks), valid))
    return pa.StringArray.from_buffers(len(ends), *buffers)


def _split_quoted(lines: str, separator: str) -> pa.Array:
    """Arrow wants rows of one length, and exports have many. So each cell is given as a row."""
    data = re.sub('\n +"', '\n"', lines.replace("\n", ROW_END).replace(separator, "\n")).encode()
    cells = arrow_csv.read_csv(
        pa.py_buffer(data),
        arrow_csv.ReadOptions(column_names=["cell"], block_size=len(data), use_threads=False),
        arrow_csv.ParseOptions(
            delimiter=separator, newlines_in_values=True, ignore_empty_lines=False
        ),
        AS_TEXT,
    )["cell"].combine_chunks()
    for given, meant in ((ROW_END, "\r"), ("\n", separator), ("\r", "\n")):
        cells = pc.replace_substring(cells, given, meant)
    return cells


def _rows(lines: list[str], separator: str) -> list[list[str]]:
    return [
        next(csv.reader([line], delimiter=separator, skipinitialspace=True), []) for line in lines
    ]


def _lacks_corner(text: str, separator: str) -> bool:
    """R's write.table gives the column of row names no cell in the header."""
    lines = text[:100_000].split("\n", 20)[:-1]
    if len(lines) < 3:
        return False
    header, *rows = _rows(lines, separator)
    if {len(row) for row in rows} != {len(header) + 1} or not any(row[-1].strip() for row in rows):
        return False
    if all(line.startswith(f'"{number}"') for number, line in enumerate(lines[1:], 1)):
        return True
    names = [row[0] for row in rows]
    return len(set(names)) == len(names) and not matches(normalise(pa.array(names)), VALUE).any()


def _separator(sample: str) -> str:
    """The one that leaves the most of the file as whole numbers and times.

    General sniffers count separators in each line, and so are misled by the titles, settings and
    decimal commas of instrument exports.
    """
    lines = sample.split("\n")
    scores = {}
    for separator in (mark for mark in SEPARATORS if mark in sample):
        cells = normalise(pa.array(list(chain.from_iterable(_rows(lines, separator))), pa.string()))
        values = cells.filter(matches(cells, VALUE))
        scores[separator] = pc.sum(pc.binary_length(values)).as_py() or 0
    if marks := scores.keys() - {" "}:  # Dates and names hold spaces of their own.
        everywhere = any(all(mark in line for line in lines[:20] if line) for mark in marks)
        scores[" "] = -1 if everywhere else scores.get(" ", 0) / 2
    best = max(scores, key=scores.__getitem__, default=",")
    # 1,5 or 2024-01-01 08:00 under a header of one name is a single column.
    filled = pa.array([line for line in lines if line.strip()], pa.string())
    whole = matches(normalise(filled), VALUE)
    header = filled[int(whole.argmax()) - 1].as_py() if whole.any() and not whole[0] else best
    spaced = best == " " and not any(" " in line.strip() for line in lines[-3:])
    return "\t" if spaced or (whole.any() and whole.mean() > 0.5 and best not in header) else best
