"""The --step option, whose meaning depends on the file's times."""

import re

from tvnn.errors import InputError, quote
from tvnn.series.stamps import UNIT_OF_WORD, Stamps
from tvnn.series.step import SECONDS, Step

STEP_UNITS = {"w": "week", "mo": "month", "y": "year"}
STEP = re.compile(r"(\d{1,9}(?:\.\d{1,15})?|\.\d{1,15})? ?([a-z]*)")


def parse_step(text: str | None, stamps: Stamps | None) -> Step | None:
    """`--step`; for numbers, in their own unit."""
    if text is None:
        return None
    if stamps is None:
        raise InputError("--step needs a time column. Name one with --time-column.")
    match = STEP.fullmatch(text.strip().lower())
    number, word = (float(match[1] or 1), match[2]) if match else (0.0, "")
    if word in ("q", "quarter", "quarters"):
        number, word = 3 * number, "month"
    unit = (UNIT_OF_WORD | STEP_UNITS).get(word)
    if number and stamps.kind == "number" and (not word or (unit and stamps.unit in SECONDS)):
        scale = SECONDS[unit] / SECONDS[stamps.unit] if unit else 1
        return Step(kind="number", size=number * scale, unit=stamps.unit)
    if number and unit and stamps.kind != "number":
        whole = stamps.kind == "calendar" and number.is_integer() and number <= 1200
        if whole or unit not in ("month", "year"):
            return Step(kind=stamps.kind, size=number, unit=unit)
    unitless = stamps.kind == "number" and stamps.unit not in SECONDS
    form = "a number" if unitless else "a length of time, such as 15min, 1h, 1d, 1w or 1month"
    raise InputError(f"--step {quote(text)} does not suit these times. Give {form}.")
