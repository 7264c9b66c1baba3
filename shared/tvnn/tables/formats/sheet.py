"""A rectangle of cells, kept as text and as numbers. Every tabular format becomes one."""

import io
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Protocol, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tvnn.errors import InputError, quote
from tvnn.messages import option
from tvnn.schemas.common import Notice
from tvnn.series.arrays import Flags, Floats, Integers
from tvnn.series.limits import MAX_CELLS, check_limit, check_shape
from tvnn.tables.formats.cells import (
    EMPTY,
    NUMBERS,
    Kinds,
    Markers,
    classify,
    matches,
    normalise,
    trim,
)
from tvnn.tables.options import DecimalMark

TOP = 8
BATCH = 16_384  # Cells classified at a time.
Selection = Integers | slice

SAMPLE = 20_000  # Cells that the decimal mark is inferred from.
MEANING = {"point": "a point marks decimals", "comma": "a comma marks decimals"}


class Cells(Protocol):
    """Where a sheet gets the text of its cells from."""

    @property
    def lengths(self) -> Integers:
        """Of each row."""

    def at(self, rows: Integers, columns: Integers) -> pa.Array:
        """The text at these places, which broadcast."""


@dataclass(frozen=True, eq=False)
class TextCells:
    """A text file's cells, row after row. Rows may differ in length. An empty cell ends each."""

    texts: pa.Array
    starts: Integers
    lengths: Integers

    @classmethod
    def of_chunks(cls, chunks: Iterable[pa.Array]) -> Self:
        """Of cells with a null after each row. Each is copied as it comes, to save memory."""
        data, offsets, ends, size = io.BytesIO(), array("i", [0]), array("q"), 0
        for chunk in chunks:
            _, own_offsets, own_data = chunk.buffers()
            edges = np.frombuffer(own_offsets, np.int32, len(chunk) + 1)
            offsets.frombytes((edges[1:] + np.int32(data.tell())).tobytes())
            data.write(own_data[: edges[-1]])
            ends.extend((pc.indices_nonzero(chunk.is_null()).to_numpy() + size).tolist())
            size += len(chunk)
            check_limit(size - len(ends), MAX_CELLS, "cells or more")
        texts = pa.StringArray.from_buffers(
            size, pa.py_buffer(offsets), pa.py_buffer(data.getvalue())
        )
        stops = np.array(ends, dtype=np.int64)
        starts = np.append(0, stops + 1)[:-1]
        return cls(texts, starts, stops - starts)

    def at(self, rows: Integers, columns: Integers) -> pa.Array:
        """Places past the end of their row are empty."""
        absent = np.ravel(columns >= self.lengths[rows])
        places = np.ravel(self.starts[rows] + columns)
        if not absent.any():
            return self.texts.take(places)
        return self.texts.take(pa.array(places, mask=absent)).fill_null("")


@dataclass(frozen=True, eq=False)
class ColumnCells:
    """A row of names above typed columns. A cell becomes text only when its text is asked for."""

    names: Sequence[str]
    arrays: Sequence[pa.Array]
    types: Sequence[pa.DataType]
    """As they were given, before `arrays` were made plain."""

    @property
    def lengths(self) -> Integers:
        return np.broadcast_to(np.int64(len(self.names)), len(self.arrays[0]) + 1)

    def at(self, rows: Integers, columns: Integers) -> pa.Array:
        rows, columns = (np.ravel(places) for places in np.broadcast_arrays(rows, columns))
        order = np.argsort(columns, kind="stable")
        distinct, firsts = np.unique(columns[order], return_index=True)
        parts = [pa.array([], pa.large_string())]
        for column, own in zip(distinct, np.split(rows[order], firsts)[1:], strict=True):
            cells = self.arrays[column].take(pa.array(own - 1, mask=own == 0))
            texts = cells.cast(pa.large_string()).fill_null("")
            parts.append(pc.if_else(own == 0, self.names[column], texts))
        return pa.concat_arrays(parts).take(np.argsort(order, kind="stable"))


@dataclass(frozen=True, eq=False)
class Sheet:
    cells: Cells
    kinds: Kinds  # [rows, columns]
    numbers: Floats  # NaN wherever the kind is not NUMBER.
    rows: Integers  # The file's row behind each of these rows; its column if `transposed`.
    columns: Integers
    decimal: DecimalMark
    markers: Markers
    name: str = ""
    transposed: bool = False

    @classmethod
    def of_text(cls, cells: TextCells, decimal: DecimalMark, markers: Markers) -> Self:
        height, width = len(cells.lengths), int(cells.lengths.max(initial=0))
        check_shape(height, width)
        kinds, numbers = np.empty((width, height), np.uint8), np.empty((width, height))
        # Column by column, with the top rows apart, so that most batches hold only numbers.
        edges = [0, *range(min(TOP, height), height, BATCH), height] if height else []
        for top, bottom in pairwise(edges):
            together = BATCH // (bottom - top) if bottom - top < BATCH // 16 else 1
            for left in range(0, width, together):
                right = min(left + together, width)
                texts = cells.at(np.arange(top, bottom), np.arange(left, right)[:, None])
                found, read = classify(texts, decimal, markers)
                kinds[left:right, top:bottom] = found.reshape(right - left, -1)
                numbers[left:right, top:bottom] = read.reshape(right - left, -1)
        return cls.of(cells, kinds.T, numbers.T, decimal, markers)

    @classmethod
    def of(
        cls,
        cells: Cells,
        kinds: Kinds,
        numbers: Floats,
        decimal: DecimalMark,
        markers: Markers,
        name: str = "",
    ) -> Self:
        rows, columns = map(np.arange, kinds.shape)
        return cls(cells, kinds, numbers, rows, columns, decimal, markers, name)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def typed(self) -> bool:
        """Whether the first row is known to be the header, and the only one."""
        return isinstance(self.cells, ColumnCells)

    def timestamps(self, column: int) -> pa.Array | None:
        """The column as it is stored, if that is as timestamps."""
        if not isinstance(self.cells, ColumnCells) or self.transposed:
            return None
        stored = self.cells.arrays[self.columns[column]]
        return self._own_rows(stored) if pa.types.is_timestamp(stored.type) else None

    def _own_rows(self, stored: pa.Array) -> pa.Array:
        rows = _as_slice(self.rows - 1)
        return stored[rows] if isinstance(rows, slice) else stored.take(rows)

    def take(self, rows: Selection = slice(None), columns: Selection = slice(None)) -> "Sheet":
        rows, columns = _as_slice(rows), _as_slice(columns)
        return replace(
            self,
            kinds=self.kinds[rows][:, columns],
            numbers=self.numbers[rows][:, columns],
            rows=self.rows[rows],
            columns=self.columns[columns],
        )

    def transpose(self) -> "Sheet":
        return replace(
            self,
            kinds=self.kinds.T,
            numbers=self.numbers.T,
            rows=self.columns,
            columns=self.rows,
            transposed=not self.transposed,
        )

    def texts(self, rows: Selection, columns: Selection) -> pa.Array:
        """The cells at these pairs of places, trimmed. A single row or column broadcasts."""
        places = self.rows[rows], self.columns[columns]
        texts = self.markers.strip(
            trim(self.cells.at(*(places[::-1] if self.transposed else places)))
        )
        if pc.all(pc.string_is_ascii(texts)).as_py():
            return texts
        return pc.utf8_normalize(pc.replace_substring(texts, "\u00a0", " "), "NFC")

    def column(self, column: int) -> pa.Array:
        return self.texts(slice(None), np.array([column]))

    def row(self, row: int) -> list[str]:
        return list(self.texts(np.array([row]), slice(None)).to_pylist())

    def cell(self, row: int, column: int) -> str:
        return str(self.texts(np.array([row]), np.array([column]))[0].as_py())

    def codes(self, column: int) -> tuple[Integers, pa.Array]:
        """A number for each row's text, in order of first appearance, and those texts."""
        if column not in self._codes:
            self._codes[column] = self._encode(column)
        return self._codes[column]

    @cached_property
    def _codes(self) -> dict[int, tuple[Integers, pa.Array]]:
        return {}

    def _encode(self, column: int) -> tuple[Integers, pa.Array]:
        which: Selection = slice(None)
        rows = which
        if isinstance(self.cells, ColumnCells) and not self.transposed and self.rows.all():
            # Only one cell of each stored value need become text.
            stored = self._own_rows(self.cells.arrays[self.columns[column]])
            indices: Integers = stored.dictionary_encode("encode").indices.to_numpy()
            which, rows = indices, first_rows(indices)
        encoded = self.texts(rows, np.array([column])).dictionary_encode()
        return encoded.indices.to_numpy().astype(np.int64)[which], encoded.dictionary

    def filled_rows(self) -> Flags:
        return np.asarray(self.kinds.any(axis=1))

    def filled_columns(self) -> Integers:
        return np.flatnonzero((self.kinds != EMPTY).any(axis=0))


def first_rows(codes: Integers) -> Integers:
    """Where each code first stands, given codes that count up in order of first appearance."""
    highest = np.maximum.accumulate(codes)
    return highest.searchsorted(np.arange(highest.max(initial=-1) + 1, dtype=codes.dtype))


def _as_slice(selection: Selection) -> Selection:
    """Consecutive places as a slice, which copies nothing."""
    if isinstance(selection, slice) or len(selection) == 0 or (np.diff(selection) != 1).any():
        return selection
    return slice(selection[0], selection[-1] + 1)


def infer_decimal(
    texts: pa.Array, separator: str, markers: Markers
) -> tuple[DecimalMark, list[Notice]]:
    """Numbers that can be read one way only settle it; 1,234 and 1.234 can be read both ways."""
    if len(texts) > SAMPLE:  # At random, since even steps could land on one column only.
        texts = texts.take(np.sort(np.random.default_rng(0).integers(len(texts), size=SAMPLE)))
    cells = normalise(markers.strip(texts))
    point, comma = matches(cells, NUMBERS["point"]), matches(cells, NUMBERS["comma"])
    points, commas = int((point & ~comma).sum()), int((comma & ~point).sum())
    if min(points, commas) >= max(3, 0.05 * max(points, commas)):
        one, other = (cells[int(only.argmax())] for only in (point & ~comma, comma & ~point))
        raise InputError(
            f"The file mixes decimal points ({quote(one)}) and decimal commas ({quote(other)}). "
            "Use one mark throughout or, if only one kind are values, name it with "
            + option("decimal")
            + ".",
            code="ambiguous_number",
        )
    if commas > points:
        return "comma", [Notice(code="decimal_comma", message="Read commas as decimal marks.")]
    unclear = cells.filter(point & comma & matches(cells, ".*[.,].*"))
    if points or len(unclear) == 0:
        return "point", []
    example = unclear[len(unclear) // 2].as_py()
    if "." in example and separator != ";":
        return "point", []
    if "," in example and separator in (",", ";"):
        # Spreadsheets separate with semicolons exactly where the comma marks decimals.
        mark: DecimalMark = "point" if separator == "," else "comma"
        other = "comma" if mark == "point" else "point"
        message = (
            f"Read {quote(example)} as in files with this separator, where {MEANING[mark]}. If "
            "that is wrong, use " + option("decimal", other) + "."
        )
        return mark, [Notice(code="decimal_assumed", message=message)]
    raise InputError(
        f"Numbers such as {quote(example)} are ambiguous: the mark may be a decimal mark or a "
        "thousands separator. Use "
        + option("decimal", "point")
        + " or "
        + option("decimal", "comma")
        + ".",
        code="ambiguous_number",
    )
