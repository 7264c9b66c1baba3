"""What each cell holds: nothing, a marker for a missing value, a number, a time or text."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tvnn.series.arrays import Flags, Floats
from tvnn.series.limits import MAX_MAGNITUDE
from tvnn.tables.options import DecimalMark, ReadOptions, items

Kinds = NDArray[np.uint8]
EMPTY, MISSING, NUMBER, TIME, TEXT = range(5)

MISSING_MARKERS = (
    *("na", "n/a", "n.a.", "nan", "null", "none", "nd", "n.d.", "missing", "<na>", "x"),
    *("-", "--", "---", "–", "—", ".", "..", "...", ":", "?", "*", "\\n"),
    *("#n/a", "#nv", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"),
)
SPACES = " \t\r\n\0\ufeff\u00a0\u202f\u200b\u3000"


def _number(mark: str, groups: str) -> str:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{groups} '’]\d\d\d)+)"
    return rf"[-+−]?(?:{whole}(?:{mark}\d*)?|{mark}\d+)(?:[eE][-+]?\d+)?(?: ?%)?"


NUMBERS = {"point": _number(r"\.", ","), "comma": _number(",", ".")}
CLOCK = r"\d{1,6}:\d\d(?::\d\d(?:[.,]\d+|:\d\d\d)?)?(?: ?[ap]\.?m\.?)?"
# After a date, more spellings can only be a time of day: 8, 08.15, 8h15.
CLOCK_AFTER_DATE = rf"(?:{CLOCK}|(?:[01]?\d|2[0-4])(?:[.h][0-5]\d(?:\.[0-5]\d)?)?(?: ?[ap]m)?)"
ZONE = r"(?: ?(?:z|utc|gmt|(?:utc|gmt)?[+-]\d\d?(?::?\d\d)?)| [a-z]{1,3}t)?"
MONTH_NAME = r"(?:jan|feb|m[aä]r|apr|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]{0,6}\.?"
WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
DAY_OF_MONTH = r"\d\d?(?:st|nd|rd|th|\.)?"
WEEK_WORD = "(?:w|wk|week|kw|cw)"
DATES = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?",
    r"\d{4}[年년] ?\d\d?[月월](?: ?\d\d?[日일])?",
    r"\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)",
    rf"{DAY_OF_MONTH}[-/ ]?{MONTH_NAME},?[-/ ]?(?:\d{{4}}|\d\d)",
    rf"{MONTH_NAME}[-/ ]{DAY_OF_MONTH},?[-/ ](?:\d{{4}}|\d\d)",
    rf"\d{{4}}[-/ ]{MONTH_NAME}(?:[-/ ]\d\d?)?",
    rf"{MONTH_NAME},?[-/ ](?:\d{{4}}|\d\d)",
    r"\d{4}[-/]\d\d?|\d\d?[-/]\d{4}|\d{4}[-/ ]?[qm]\d\d?|q\d[-/ ]\d{4}",
    rf"\d{{4}}[-/ ]?{WEEK_WORD} ?\d\d?(?:-\d)?|{WEEK_WORD} ?\d\d?,?[-/ ]\d{{4}}",
)
DATE = f"{WEEKDAY}(?:{'|'.join(DATES)})"
# Elapsed time: 1.02:30:00, 1 days 02:30:00, 2 h 15 min, or minutes and seconds as 02:30.5.
DURATION = (
    r"\d{1,4}(?:\.| days?,? )\d\d?:\d\d:\d\d|\d{1,6}:\d\d\.\d{1,9}"
    r"|\d{1,6} ?h ?\d\d? ?min(?: ?\d\d? ?s)?|\d{1,6} ?min ?\d\d? ?s"
)
TIME_PATTERN = rf"(?:{DATE}(?:(?:[t:]|,? +){CLOCK_AFTER_DATE}{ZONE})?|-?{CLOCK}|{DURATION})"
VALUE = "|".join([*NUMBERS.values(), TIME_PATTERN])


@dataclass(frozen=True)
class Markers:
    """The user's words for a missing value, and the text to ignore at either end of a value."""

    missing: tuple[str, ...] = ()
    ignored: tuple[str, ...] = ()

    @classmethod
    def of(cls, options: ReadOptions) -> Self:
        return cls(tuple(map(str.lower, items(options.missing))), tuple(items(options.strip)))

    def strip(self, cells: pa.Array) -> pa.Array:
        """Only from a cell that is then a number or a time, so that names stay whole."""
        if not self.ignored:
            return cells
        mark = "|".join(re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", text) for text in self.ignored)
        bare = pc.replace_substring_regex(trim(cells), f"^(?:{mark}) *| *(?:{mark})$", "")
        return pc.if_else(matches(normalise(bare), VALUE), bare, cells)


def matches(cells: pa.Array, pattern: str) -> Flags:
    """Which cells are `pattern` from end to end, in any letter case."""
    found = pc.match_substring_regex(cells, f"^(?:{pattern})$", ignore_case=True)
    return np.asarray(found.to_numpy(zero_copy_only=False), dtype=bool)


def trim(cells: pa.Array) -> pa.Array:
    return pc.utf8_trim(cells, SPACES)


def normalise(cells: pa.Array) -> pa.Array:
    """Trimmed, with full-width digits and no-break spaces in their ordinary forms."""
    cells = trim(cells)
    return cells if pc.all(pc.string_is_ascii(cells)).as_py() else pc.utf8_normalize(cells, "NFKC")


def classify(cells: pa.Array, decimal: DecimalMark, markers: Markers) -> tuple[Kinds, Floats]:
    """The kind of each cell, and its value where it is a number."""
    # Most batches are all plain numbers or all ISO times, and a cast is the quickest test of that.
    if decimal == "point" and (cast := _cast(cells, pa.float64())) is not None:
        if np.abs(cast.to_numpy()).max(initial=0) <= MAX_MAGNITUDE:
            return np.full(len(cells), NUMBER, dtype=np.uint8), cast.to_numpy()
    elif _cast(cells, pa.timestamp("us")) is not None:
        return np.full(len(cells), TIME, dtype=np.uint8), np.full(len(cells), np.nan)
    cells = normalise(markers.strip(cells))
    kinds, numbers = np.full(len(cells), TEXT, dtype=np.uint8), np.full(len(cells), np.nan)
    numeric = matches(cells, NUMBERS[decimal])
    numbers[numeric] = to_numbers(cells.filter(numeric), decimal)
    kinds[np.abs(numbers) <= MAX_MAGNITUDE] = NUMBER
    rest = np.flatnonzero(kinds != NUMBER)
    others = cells.take(rest)
    if matches(others, r".*\d.*").any():
        kinds[rest[matches(others, TIME_PATTERN)]] = TIME
    known = pa.array([*MISSING_MARKERS, *markers.missing], cells.type)
    kinds[rest[pc.is_in(pc.utf8_lower(others), known).to_numpy(zero_copy_only=False)]] = MISSING
    kinds[pc.binary_length(cells).to_numpy() == 0] = EMPTY
    numbers[kinds != NUMBER] = np.nan
    return kinds, numbers


def classify_numbers(numbers: Floats) -> tuple[Kinds, Floats]:
    """As `classify`, for stored numbers. One that is too large is text, and so is reported."""
    usable = np.abs(numbers) <= MAX_MAGNITUDE
    kinds = np.where(usable, NUMBER, np.where(np.isnan(numbers), EMPTY, TEXT))
    return kinds.astype(np.uint8), np.where(usable, numbers, np.nan)


def is_value(kinds: Kinds) -> Flags:
    return np.asarray((kinds == NUMBER) | (kinds == TIME))


def to_numbers(cells: pa.Array, decimal: DecimalMark) -> Floats:
    """Of cells that match `NUMBERS[decimal]`."""
    if decimal == "comma":
        cells = pc.replace_substring(pc.replace_substring(cells, ".", ""), ",", ".")
    if (numbers := _cast(cells, pa.float64())) is None:
        cells = pc.replace_substring(pc.replace_substring_regex(cells, "[, '’%]", ""), "−", "-")
        numbers = cells.cast(pa.float64())
    return np.asarray(numbers.to_numpy(), dtype=np.float64)


def _cast(cells: pa.Array, kind: pa.DataType) -> pa.Array | None:
    try:
        # A cast reads on past its first failure, so a few cells are tried first.
        cells.take(np.arange(0, len(cells), len(cells) // 16 + 1)).cast(kind)
        return cells.cast(kind)
    except pa.ArrowInvalid:
        return None
