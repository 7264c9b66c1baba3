"""How far apart the rows of a series are. A model stores its step and refuses any other."""

from math import isclose
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field
from pydantic.json_schema import SkipJsonSchema

from tvnn.errors import InputError

DAY = 86_400.0
YEAR = 365.2425 * DAY
SECONDS = {
    "year": YEAR,
    "month": YEAR / 12,
    "week": 7 * DAY,
    "working day": 7 * DAY / 5,
    "day": DAY,
    "hour": 3600.0,
    "minute": 60.0,
    "second": 1.0,
    "millisecond": 1e-3,
}
# A step measured on a short, jittered request is a little off the one measured in training.
TOLERANCE = 0.04


class Step(BaseModel):
    """One row, in the user's own time unit."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    kind: Literal["rows", "number", "elapsed", "calendar"] = "rows"
    size: float = 1.0
    unit: str = "row"
    # The rows in an open day and in a week, where closed hours have none. Not stored with a model.
    schedule: SkipJsonSchema[tuple[int, int] | None] = Field(default=None, exclude=True)

    @classmethod
    def of_seconds(cls, kind: Literal["elapsed", "calendar"], seconds: float) -> Self:
        """In the largest unit that divides it."""
        units = ("week", "day", "hour", "minute", "second")
        unit = next((unit for unit in units if seconds % SECONDS[unit] == 0), None)
        unit = unit or ("day" if seconds > DAY else "second")
        return cls(kind=kind, size=seconds / SECONDS[unit], unit=unit)

    @property
    def seconds(self) -> float | None:
        """The mean length of a row, where the unit is known."""
        return self.size * SECONDS[self.unit] if self.unit in SECONDS else None

    def describe(self) -> str:
        """'1 week', '5 minutes', '0.25'."""
        plural = "s" if self.unit and self.size != 1 else ""
        return f"{self.size:.7g} {self.unit}{plural}".strip()

    def matches(self, other: "Step") -> bool:
        if "rows" in (self.kind, other.kind):
            return True
        if self.seconds is not None and other.seconds is not None:
            return isclose(self.seconds, other.seconds, rel_tol=TOLERANCE)
        bare, named = (self, other) if self.seconds is None else (other, self)
        # Bare numbers may be in the other's unit or in seconds; beside dates, they may count rows.
        readings = [named.size, named.seconds or named.size]
        if named.kind != "number":
            readings.append(1.0)
        return any(isclose(bare.size, size, rel_tol=TOLERANCE) for size in readings)

    def check(self, other: "Step") -> None:
        """Refuse a series sampled at `other` for a model trained at this step."""
        if not self.matches(other):
            raise InputError(
                f"The series has a time step of {other.describe()}, but the model was trained "
                f"at a step of {self.describe()}. Resample the series, or train a model on it.",
                code="step_mismatch",
            )

    def rows_in(self, cycle: Literal["day", "week", "year"]) -> float | None:
        """None where the unit of time is not known."""
        if self.schedule is not None:
            day, week = self.schedule
            return day if cycle == "day" else week * SECONDS[cycle] / SECONDS["week"]
        return None if self.seconds is None else round(SECONDS[cycle] / self.seconds, 9)

    def periods(self) -> tuple[float, ...]:
        """The day, the week and the year in rows, where each spans more than two."""
        rows = (self.rows_in("day"), self.rows_in("week"), self.rows_in("year"))
        return tuple(each for each in rows if each and each > 2 and self.kind == "calendar")
