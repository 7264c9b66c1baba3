"""Text is split into the cells that Python's csv module would give."""

import csv
import io
import random

import pytest

from tvnn.errors import InputError
from tvnn.tables.formats import delimited

AWKWARD = ["", "a b", "µg, total", 'a "b" c', "two\nlines", "\n\n", ";|\t", '"', "\x1e ", "1.5"]


def rows_of(text):
    cells = delimited.split_cells(text)[0]
    texts = cells.texts.to_pylist()
    return [texts[start : start + n] for start, n in zip(cells.starts, cells.lengths, strict=True)]


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("piece", [1, 40, 2**18])
def test_ragged_and_quoted_rows_in_pieces_of_any_size(monkeypatch, separator, piece):
    monkeypatch.setattr(delimited, "CHUNK", piece)
    pick, out = random.Random(piece), io.StringIO()
    rows = [["101", "202", *pick.choices(AWKWARD, k=pick.randrange(5))] for _ in range(80)]
    csv.writer(out, delimiter=separator).writerows(rows)
    assert rows_of(out.getvalue()) == rows


def test_spaces_before_a_quote_and_between_columns():
    assert rows_of('t, "a, b"\n1, 2\n2, 5" nail') == [["t", "a, b"], ["1", " 2"], ["2", ' 5" nail']]
    assert rows_of('  t   "a b"\n 10  2.5\n 11 12.5\n') == [
        ["t", "a b"],
        ["10", "2.5"],
        ["11", "12.5"],
    ]


@pytest.mark.parametrize("piece", [1, 2**18])
def test_an_unclosed_quote_is_placed(monkeypatch, piece):
    monkeypatch.setattr(delimited, "CHUNK", piece)
    with pytest.raises(InputError, match="in row 31 is never closed"):
        rows_of("1,2\n" * 30 + '3,"4\n' + "1,2\n" * 30)
