"""A rectangle of cells, kept as text and as numbers. Every tabular format becomes one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tvnn.tables.arrays import Flags, Floats, Integers
from tvnn.tables.formats.cells import EMPTY, Kinds, classify, tidy
from tvnn.tables.limits import check_shape
from tvnn.tables.options import DecimalMark

BATCH = 32_768  # Cells classified at a time.
Selection = Integers | slice


@dataclass(frozen=True, eq=False)
class Cells:
    """A file's cells, row after row. Rows may differ in length."""

    texts: pa.Array
    starts: Integers
    lengths: Integers

    @classmethod
    def of_lists(cls, rows: pa.Array) -> Self:
        offsets = rows.offsets.to_numpy().astype(np.int64)
        return cls(rows.values, offsets[:-1], np.diff(offsets))

    @classmethod
    def of_rows(cls, rows: Iterable[Sequence[str]]) -> Self:
        kind, rest = pa.large_list(pa.large_string()), iter(rows)
        batches = [pa.array([], kind)]
        while batch := list(islice(rest, 2048)):
            batches.append(pa.array(batch, kind))
        return cls.of_lists(pa.concat_arrays(batches))

    def at(self, rows: Integers, columns: Integers) -> pa.Array:
        absent = columns >= self.lengths[rows]
        if not absent.any():
            return self.texts.take(self.starts[rows] + columns)
        return self.texts.take(pa.array(self.starts[rows] + columns, mask=absent)).fill_null("")


@dataclass(frozen=True, eq=False)
class Sheet:
    cells: Cells
    kinds: Kinds  # [rows, columns]
    numbers: Floats  # NaN wherever the kind is not NUMBER.
    rows: Integers  # The file's row behind each of these rows; its column if `flipped`.
    columns: Integers
    decimal: DecimalMark
    name: str = ""
    flipped: bool = False
    typed: bool = False  # Whether the first row is known to be the header, and the only one.

    @classmethod
    def of(cls, cells: Cells, decimal: DecimalMark, marks: Sequence[str], name: str = "") -> Self:
        height, width = len(cells.lengths), int(cells.lengths.max(initial=0))
        check_shape(height, width)
        kinds, numbers = np.empty(height * width, np.uint8), np.empty(height * width)
        # Column by column, so that most batches hold nothing but numbers.
        for start in range(0, height * width, BATCH):
            stop = min(start + BATCH, height * width)
            columns, rows = np.divmod(np.arange(start, stop), height)
            kinds[start:stop], numbers[start:stop] = classify(
                cells.at(rows, columns), decimal, marks
            )
        grids = kinds.reshape(width, height).T, numbers.reshape(width, height).T
        return cls(cells, *grids, np.arange(height), np.arange(width), decimal, name)

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, rows: Selection = slice(None), columns: Selection = slice(None)) -> "Sheet":
        rows, columns = _as_slice(rows), _as_slice(columns)
        return replace(
            self,
            kinds=self.kinds[rows][:, columns],
            numbers=self.numbers[rows][:, columns],
            rows=self.rows[rows],
            columns=self.columns[columns],
        )

    def flip(self) -> "Sheet":
        return replace(
            self,
            kinds=self.kinds.T,
            numbers=self.numbers.T,
            rows=self.columns,
            columns=self.rows,
            flipped=not self.flipped,
        )

    def texts(self, rows: Integers, columns: Integers) -> pa.Array:
        """The cells at these pairs of places, trimmed."""
        places = self.rows[rows], self.columns[columns]
        texts = tidy(self.cells.at(*(places[::-1] if self.flipped else places)))
        if pc.all(pc.string_is_ascii(texts)).as_py():
            return texts
        return pc.utf8_normalize(texts, "NFC")

    def column(self, column: int) -> pa.Array:
        return self.texts(np.arange(len(self)), np.full(len(self), column))

    def row(self, row: int) -> list[str]:
        width = len(self.columns)
        return list(self.texts(np.full(width, row), np.arange(width)).to_pylist())

    def cell(self, row: int, column: int) -> str:
        return str(self.texts(np.array([row]), np.array([column]))[0].as_py())

    def codes(self, column: int) -> tuple[Integers, pa.Array]:
        """A number for each row's text, in order of first appearance, and those texts."""
        encoded = self.column(column).dictionary_encode()
        return encoded.indices.to_numpy().astype(np.int64), encoded.dictionary

    def filled_rows(self) -> Flags:
        return np.asarray(self.kinds.any(axis=1))

    def filled_columns(self) -> Integers:
        return np.flatnonzero((self.kinds != EMPTY).any(axis=0))


def _as_slice(selection: Selection) -> Selection:
    """Consecutive places as a slice, which copies nothing."""
    if isinstance(selection, slice) or len(selection) == 0 or (np.diff(selection) != 1).any():
        return selection
    return slice(selection[0], selection[-1] + 1)
