"""What a column's name says about it. A weak hint counts only where the values agree."""

import re
from enum import Enum, auto
from functools import lru_cache

from tvnn.series.timestamps import UNIT_OF_WORD, ZEROED


class Hint(Enum):
    NONE = auto()
    TIME = auto()  # time_h, Day, Timestamp (s)
    MAYBE_TIME = auto()  # hours, t, ds, Transmitter Time; but also sleep time
    COUNTER = auto()  # Index, Unnamed: 0
    MAYBE_COUNTER = auto()  # step, Cycle Nr., No; but also NO, the gas
    SUBJECT = auto()  # patient_id
    PLACE = auto()  # region, well
    VARIABLE = auto()  # Names the variable of each row, in a long table.
    VERSION = auto()  # as_of, issue: when a row was published.
    CODE = auto()  # zip, label, Record Type


TIME_HINTS = (Hint.TIME, Hint.MAYBE_TIME, Hint.MAYBE_COUNTER)


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


TIME_WORDS = _set(
    "time times timestamp timestamps timepoint timepoints datetime date dates clock elapsed "
    "epiweek yearweek zeit uhrzeit datum fecha hora tiempo temps heure"
)
CALENDAR_WORDS = {
    "year": _set("year yr jahr année año epiyear"),
    "quarter": _set("quarter qtr"),
    "month": _set("month monat mois"),
    "week": _set("week wk woche kw kalenderwoche semaine semana epiweek yearweek"),
    "day": _set("day tag jour doy"),
    "hour": _set("hour stunde"),
    "minute": _set("minute"),
    "second": _set("second"),
}
WHEN_WORDS = TIME_WORDS.union(*CALENDAR_WORDS.values(), _set("weekday dow season"))
QUALIFIERS = _set(
    "mmwr iso epi cdc calendar of in the number no nr num study ending end start point stamp "
    "unix utc local since post life"
)
SUBJECT_WORDS = _set(
    "id subject subj subjid usubjid patient participant person pt ptid pid individual user animal "
    "mouse rat volunteer recording series unique"
)
PLACE_WORDS = _set(
    "location region site station country county city province jurisdiction well group plot "
    "cage replicate rep trial run session strain condition treatment batch plate name filterset"
)
VARIABLE_WORDS = _set(
    "variable var measure measurement metric parameter analyte indicator signal channel feature "
    "gene probe protein metabolite taxon species biomarker key"
)
DEVICE_WORDS = _set("device transmitter sensor receiver satellite instrument")
NUMBERED = "|".join(sorted(SUBJECT_WORDS | PLACE_WORDS | DEVICE_WORDS | {"study"}))
RUN_TOGETHER = re.compile(rf"\b({NUMBERED})(id|num|no|nr)\b")  # studyid, but not covid or lipid
ID_SUFFIXES = _set("id no nr num number code name")
CODE_ENDINGS = _set(
    "id code fips zip type label class regime flag serial lat latitude lon long longitude barcode "
    "lag"
)
LOW, HIGH = "lo|low|niedrig|bajo|bas", "hi|high|hoch|alto|haut"  # Past a monitor's range.
VERSION = re.compile(
    r"(data )?((as ?of|issue|vintage|version|revision)( date)?|(release|snapshot) date)"
)
COUNTER_WORDS = _set(
    "step cycle frame sample scan read record obs observation tick iteration seq epoch line packet "
    "slice"
)


@lru_cache(maxsize=4096)
def words_of(name: str) -> tuple[str, ...]:
    """'PatientID', 'patientid' and 'patient_id (text)' all give ('patient', 'id')."""
    bare = re.sub(r"[(\[].*", "", name[:200]) or name[:200]
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", re.sub(r"(?<=\w) ?# *$", " no", bare)).lower()
    return tuple(re.findall(r"\w+", RUN_TOGETHER.sub(r"\1 \2", spaced)))


def calendar_part(name: str) -> str | None:
    """'MMWR-WEEK' gives 'week'."""
    core = [word for word in words_of(name) if word not in QUALIFIERS]
    if core == ["day", "year"]:
        return "day"
    parts = (part for part, words in CALENDAR_WORDS.items() if len(core) == 1 and core[0] in words)
    return next(parts, None)


def hint(name: str) -> Hint:
    return _hint(name.translate(ZEROED))  # Thousands of gene ids differ only in their digits.


@lru_cache(maxsize=4096)
def _hint(name: str) -> Hint:
    words = words_of(name)
    if not words:
        return Hint.COUNTER if name in ("", "#") else Hint.NONE
    if words[0] == "unnamed" or words in (("index",), ("idx",), ("row",), ("row", "number")):
        return Hint.COUNTER
    if VERSION.fullmatch(" ".join(words)):
        return Hint.VERSION
    core = [word for word in words if word not in QUALIFIERS]
    if not WHEN_WORDS.isdisjoint(core) and all(w in WHEN_WORDS or w in UNIT_OF_WORD for w in core):
        return Hint.TIME
    stem = words[:-1] if len(words) > 1 and words[-1] in ID_SUFFIXES else words
    for kind, known in (
        (Hint.SUBJECT, SUBJECT_WORDS),
        (Hint.PLACE, PLACE_WORDS),
        (Hint.VARIABLE, VARIABLE_WORDS),
    ):
        if known.issuperset(stem):
            return kind
    if COUNTER_WORDS.issuperset(stem) or words[-1] in ("no", "nr", "index", "counter"):
        return Hint.MAYBE_COUNTER
    if words[-1] in CODE_ENDINGS:
        return Hint.CODE
    time_like = not (WHEN_WORDS | {"duration", "runtime", "uptime"}).isdisjoint(words)
    time_like &= "per" not in words
    if time_like or all(word in ("t", "ds") or word in UNIT_OF_WORD for word in core or "?"):
        return Hint.MAYBE_TIME
    return Hint.NONE


def is_dated(name: str) -> bool:
    return not {"date", "datum", "datetime", "fecha", "month"}.isdisjoint(words_of(name))


def is_weekly(name: str) -> bool:
    return "week" in map(calendar_part, words_of(name))
