"""The variables' values. A word that is not understood is an error: its column is never dropped."""

import re
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tvnn.errors import InputError, quote, quote_some
from tvnn.messages import count, join, option
from tvnn.schemas.common import Notice
from tvnn.series.arrays import Flags, Floats, Integers
from tvnn.series.limits import MAX_MAGNITUDE
from tvnn.series.marks import marked_cells
from tvnn.tables.formats.cells import (
    EMPTY,
    MISSING,
    NUMBER,
    NUMBERS,
    TEXT,
    TIME,
    matches,
    to_numbers,
)
from tvnn.tables.formats.sheet import Sheet
from tvnn.tables.layout.body import Body
from tvnn.tables.layout.hints import HIGH, LOW
from tvnn.tables.options import HOLD, ReadOptions, fold, pairs

OUT_OF_RANGE = r"over|under|ovrflw|overflow|<? ?lo[dq]|bdl|\?\?+"
GLUCOSE = re.compile(r"glu[ck]|gl[iy]c[ae]|sugar|zucker|(?<![a-z])(cgm|sgv?|egv|bg|gl)(?![a-z])")
GLUCOSE_LIMITS = {"mg/dL": (40.0, 400.0), "mmol/L": (2.2, 22.2)}
BOOLEAN_WORDS = {
    **dict.fromkeys(("yes", "y", "true", "on", "ja", "wahr", "oui", "vrai", "sí", "si"), 1.0),
    **dict.fromkeys(("no", "n", "false", "off", "nein", "falsch", "non", "faux", "none"), 0.0),
}
HEADER_ROWS = 30  # Words among the first of these may be a device's settings.


def read_values(
    body: Body, columns: list[int], groups: Integers, options: ReadOptions, drivers: int = 0
) -> tuple[Floats, list[Notice], dict[int, InputError]]:
    """[rows, columns], and an error for each of the rows' `groups` that has an unreadable cell.

    The last `drivers` of the columns are known drivers.
    """
    sheet = body.sheet.take(columns=np.array(columns, dtype=np.int64))
    values, marked = numbers_without_markers(sheet), sheet.kinds == MISSING
    marked |= (sheet.kinds == NUMBER) & np.isnan(values)
    words, notices = sheet.kinds >= TIME, list[Notice]()
    if options.replace or drivers or words.any():
        values = values.copy()
    if options.replace or drivers:
        numbers, first = _replacements(options.replace), len(columns) - drivers
        if drivers:
            _replace(sheet, values, slice(first, None), BOOLEAN_WORDS | numbers)
            numbers.pop("", None)  # An empty target is one that is yet to come.
        _replace(sheet, values, slice(0, first), numbers)
        marked, words = (each & np.isnan(values) for each in (marked, words))
    elif unsure := _never_zero(sheet):
        names = quote_some(body.names[columns[place]] for place in unsure)
        message: str = (
            f"The counts in {names} have empty cells and never a 0. Those were read as missing; if "
            "they mean 0, use " + option("replace", "empty=0") + "."
        )
        notices.append(Notice(code="empty_counts", message=message))
    elif _may_log_changes(sheet):
        message = "Empty cells were read as missing. If they mean no change, use "
        notices.append(Notice(code="empty_cells", message=message + option("replace", HOLD) + "."))
    notices += _mark_notices(values)
    if marked.any():
        markers = pc.unique(sheet.texts(*np.nonzero(marked))).to_pylist()
        message = f"Read {quote_some(markers)} as missing, in {count(int(marked.sum()), 'cell')}."
        notices.append(Notice(code="missing_marks", message=message))
    for place in np.flatnonzero(words.any(axis=0)):
        if GLUCOSE.search(body.names[columns[place]].lower()):
            notices += _glucose_limits(body, columns[place], values[:, place], words[:, place])
    rows, places = np.nonzero(words & np.isnan(values))
    if not len(rows):
        return values, notices, {}
    said, errors = _out_of_range(body, np.array(columns)[places], values, rows, places, groups)
    return values, notices + said, errors


def numbers_without_markers(sheet: Sheet) -> Floats:
    """The numbers, less those that the `missing` option names: -999 is also -999.00."""
    markers = []
    for marker in sheet.markers.missing:
        with suppress(ValueError):  # 00 is no marker, but the end of -999,00.
            markers += [] if re.match(r"0\d", marker) else [float(marker)]
    return (
        np.where(np.isin(sheet.numbers, markers), np.nan, sheet.numbers)
        if markers
        else sheet.numbers
    )


def _mark_notices(values: Floats) -> list[Notice]:
    if not len(values) or (cells := marked_cells(values.T)) is None:
        return []
    mark = f"{values.T[cells][0]:g}"
    message = f"If {mark} marks a missing value, use " + option("missing", mark) + "."
    return [Notice(code="possible_mark", message=message)]


def _replacements(text: str | None) -> dict[str, float]:
    numbers = {}
    for word, number in pairs(text, "replace", "Low=40,empty=0").items():
        if fold(f"{word}={number}") == HOLD:
            continue
        if not re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d\d?)?", number[:50]):
            raise InputError(
                "In "
                + option("replace")
                + f", {quote(word)} is given {quote(number)}. Give it a number."
            )
        numbers["" if fold(word) == "empty" else fold(word)] = float(number[:50])
    return numbers


def _replace(sheet: Sheet, values: Floats, columns: slice, numbers: dict[str, float]) -> None:
    rows, places = np.nonzero(np.isnan(values[:, columns]))
    places += columns.start
    encoded = sheet.texts(rows, places).dictionary_encode()
    found = [numbers.get(fold(text), np.nan) for text in encoded.dictionary.to_pylist()]
    values[rows, places] = np.clip(found, -MAX_MAGNITUDE, MAX_MAGNITUDE)[encoded.indices.to_numpy()]


def _never_zero(sheet: Sheet) -> list[int]:
    """Columns of small counts in which 0 may have been left out."""
    places = np.flatnonzero((sheet.kinds == EMPTY).sum(axis=0) > 2)
    numbers = sheet.numbers[:, places]
    counts = (np.fmin.reduce(numbers, initial=np.inf) == 1) & ~(numbers % 1 > 0).any(axis=0)
    return list(places[counts].tolist())


def _may_log_changes(sheet: Sheet) -> bool:
    """Columns that all have a value at the start, then fall empty again and again, each alone."""
    empty = sheet.kinds[:1000] == EMPTY
    lapses = ((empty[1:] & ~empty[:-1]).sum(axis=0) > 3) & (empty.mean(axis=0) > 0.25)
    full = lapses.sum() > 1 and not empty[:3, lapses].any(axis=1).all()
    return bool(full and np.unique(empty[:, lapses], axis=1).shape[1] > 1)


def _glucose_limits(body: Body, column: int, values: Floats, words: Flags) -> list[Notice]:
    """Sets Low and High to the limits of a monitor, or to a reading beyond them before."""
    rows = np.flatnonzero(words)
    texts = body.sheet.texts(rows, np.array([column]))
    low, high = rows[matches(texts, LOW)], rows[matches(texts, HIGH)]
    name, readings = body.names[column].lower(), values[~np.isnan(values)]
    if len(low) + len(high) == 0 or len(readings) == 0:
        return []
    unit = "mmol/L" if "mmol" in name or ("mg" not in name and readings[0] < 35) else "mg/dL"
    least, most = GLUCOSE_LIMITS[unit]
    values[low] = np.fmin(least, np.fmin.accumulate(values)[low])
    values[high] = np.fmax(most, np.fmax.accumulate(values)[high])
    message = (
        f"Read {count(len(low) + len(high), 'reading')} of Low or High at a glucose monitor's "
        f"limits, {least:g} and {most:g} {unit}. For other limits, see " + option("replace") + "."
    )
    return [Notice(code="out_of_range", message=message)]


def _out_of_range(
    body: Body,
    columns: Integers,
    values: Floats,
    rows: Integers,
    places: Integers,
    groups: Integers,
) -> tuple[list[Notice], dict[int, InputError]]:
    """Sets <20 to 20, and leaves OVRFLW missing. Any other word refuses its group."""
    words = body.sheet.texts(rows, columns)
    bounds = matches(words, f"[<>≤≥]=? ?{NUMBERS[body.sheet.decimal]}")
    limits = pc.replace_substring_regex(words.filter(bounds), "^[<>≤≥]=? ?", "")
    values[rows[bounds], places[bounds]] = to_numbers(limits, body.sheet.decimal)
    known = bounds & (np.abs(values[rows, places]) <= MAX_MAGNITUDE) | matches(words, OUT_OF_RANGE)
    known &= len(words) > 1  # An instrument repeats its words. A single one may be a typo.
    wrong, fix = (
        np.flatnonzero(~known),
        _advice(body, rows, words)
        + (
            "Correct or empty the cell, name it with "
            + option("missing")
            + ", give its value as in "
            + option("replace", "Low=40")
            + ", or choose other columns with "
            + option("columns")
            + "."
        ),
    )
    errors = {
        int(groups[rows[at]]): InputError(
            f"Found {quote(words[at])} in {body.place(rows[at], columns[at])}, where a number "
            f"(within ±{MAX_MAGNITUDE:g}) should be. " + fix,
            code="not_a_number",
        )
        for at in np.sort(wrong[np.unique(groups[rows[wrong]], return_index=True)[1]]).tolist()
    }
    words = words.filter(known)
    message = (
        f"Found {count(len(words), 'reading')} out of range: {quote_some(pc.unique(words))}. Each "
        "is read as its limit where it gives one, and otherwise as missing; see "
        + option("replace")
        + "."
    )
    return [Notice(code="out_of_range", message=message)] if len(words) else [], errors


def _advice(body: Body, rows: Integers, words: pa.Array) -> str:
    """The options that would read these words, if they are settings or numbers with a marker."""
    (marked, found), advice = _suffixes(words), {}
    if rows[0] == 0 and not marked[0] and body.numeric.all():
        top = (body.sheet.kinds[:HEADER_ROWS] != NUMBER).any(axis=1)
        top[rows[marked & (rows < len(top))]] = False
        if (last := int(np.flatnonzero(top)[-1])) < len(body) / 2:
            advice["the first rows are settings"] = option(
                "skip_rows", int(body.sheet.rows[last]) + 1
            )
    if found:
        advice[f"{quote_some(found)} can be ignored"] = option("strip", ",".join(found))
    if not advice:
        return ""
    return f"If {' and '.join(advice)}, use " + join(" and ", advice.values()) + ". "


def unit_advice(*sheets: Sheet) -> str:
    """For a table with no numbers: the option that reads them, if each has a unit beside it."""
    for sheet in sheets:
        end = sheet.take(slice(-HEADER_ROWS, None))
        if found := _suffixes(end.texts(*np.nonzero(end.kinds == TEXT)))[1]:
            strip = option("strip", ",".join(found))
            return f" If {quote_some(found)} beside the numbers can be ignored, use " + strip + "."
    return ""


def _suffixes(words: pa.Array) -> tuple[Flags, list[str]]:
    """Which words are a number with a unit or marker after it, and the first few of those."""
    number = "|".join(NUMBERS.values())
    suffixes = pc.extract_regex(words, rf"^(?:{number}) ?(?P<marker>[\pL*†#!°/]{{1,8}})$")
    marked = np.asarray(suffixes.is_valid())
    return marked, pc.unique(suffixes.filter(marked).field(0)).to_pylist()[:5]
