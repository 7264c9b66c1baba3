"""The background under each well: as given, from the blank wells, or left to the fit."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tvnn.errors import InputError, quote_some
from tvnn.messages import count, option
from tvnn.schemas.common import Notice
from tvnn.series.arrays import Floats, Integers
from tvnn.series.frame import Frame
from tvnn.tables.plates import is_plate, wells_in
from tvnn_forecast.analysis.design import Design, name_key
from tvnn_forecast.analysis.growth.curve import Blank, smoothed

BLANK = re.compile(r"(?<![a-z])(?:blank|blk|sterile|no[ _]cells|medi(?:a|um)[ _]only)", re.I)
MAYBE_BLANK = re.compile(r"|media|empty|-", re.I)
MOST_MATCHED = 384
FLAT = 0.04
"""A well whose range is under this share of the usual rise on its plate has not grown."""


@dataclass(eq=False)
class Well:
    """One column of one series."""

    frame: Frame
    column: str
    unit: str  # Its name in the design.
    ticks: Integers  # Where it has a value.
    values: Floats
    replicate: int | None = None
    stopped: bool = False  # Before the other columns did.
    is_culture: bool = False
    rises: bool = False
    is_blank: bool = False
    blank: Blank | None = None
    background: float | None = None  # For its area, if it turns out to be no curve.

    @cached_property
    def level(self) -> Floats:
        return smoothed(self.values)

    @cached_property
    def early_level(self) -> float:
        """Over the first third of the run, when a background matters most."""
        return float(self.level[: len(self.level) // 3 + 1].mean())


def find_blanks(
    plate: Sequence[Well], design: Design, given: float | list[str] | None
) -> list[Notice]:
    """Marks the blanks among wells that are measured alike, and gives each well its background."""
    if isinstance(given, float):
        for well in plate:
            well.blank, well.background = Blank(given), given
        return _too_high(plate, given)
    rise = np.quantile([float(np.ptp(well.level)) for well in plate if well.rises] or [0.0], 0.9)
    # Off a plate, columns may be in other units, so one that rises a little need not be flat.
    alike = bool(design.rows) or is_plate([well.unit for well in plate])
    flat = {
        well
        for well in plate
        if np.ptp(well.level) < FLAT * rise and (alike or not well.rises or BLANK.search(well.unit))
    }
    for well in plate:
        well.rises &= well not in flat
        well.background = well.level[0] if rise and alike else 0.0
    named = _given(plate, given) if given else _named(plate, flat, design)
    notices = []
    if grown := [well.unit for well in named if well.rises]:
        message = f"Did not use the blanks that grew: {quote_some(grown)}."
        notices.append(Notice(code="blank_grew", message=message))
    for well in named:
        well.is_blank = not well.rises
    if not (blanks := [well for well in named if well.is_blank] or _inferred(plate, flat, rise)):
        return notices
    overall = _level(blanks, rise)
    for well in plate:
        labelled = well.unit in design.rows and len(blanks) <= MOST_MATCHED
        blank = _level(_most_alike(well, blanks, design), rise) if labelled else overall
        # A well that starts below the blanks is not on their background.
        if well.level[0] > blank.level - 4 * blank.sd or well.is_blank:
            well.blank, well.background = blank, blank.level
    what = count(len(blanks), "blank" if blanks[0].is_blank else "flat well")
    message = (
        f"Subtracted a background of about {overall.level:.3g}, from {what}: "
        f"{quote_some([well.unit for well in blanks])}. " + option("blank") + " sets another."
    )
    return [*notices, Notice(code="blank_wells", message=message)]


def _too_high(plate: Sequence[Well], blank: float) -> list[Notice]:
    """Where cultures start clearly below the background that was given."""
    below = [w.unit for w in plate if w.rises and w.level[0] < blank - FLAT * np.ptp(w.level)]
    message = (
        f"The background of {blank:g} is above the first readings of {quote_some(below)}, so "
        "their rates are too high. " + option("blank") + " sets another."
    )
    return [Notice(code="blank_too_high", message=message)] if below else []


def _given(plate: Sequence[Well], names: list[str]) -> list[Well]:
    well_of = {name_key(well.unit): well for well in plate}
    wanted = [
        name for each in names for name in ([each] if name_key(each) in well_of else wells_in(each))
    ]
    if unknown := [name for name in wanted if name_key(name) not in well_of]:
        raise InputError(
            option("blank") + f" names {quote_some(unknown, 12)}, which the data lacks. Give a "
            f"number, 'none', or wells among {quote_some([well.unit for well in plate])}."
        )
    return [well_of[name_key(name)] for name in wanted]


def _named(plate: Sequence[Well], flat: set[Well], design: Design) -> list[Well]:
    """Those called blanks, and flat ones that lack what most wells have, such as an isolate."""
    rows = design.rows.values()
    usual = [
        name
        for name in next(iter(rows), {})
        if 2 * sum(bool(r.get(name)) for r in rows) > len(rows)
    ]

    def is_blank(well: Well) -> bool:
        row = design.rows.get(well.unit, {})
        lacking = row and any(MAYBE_BLANK.fullmatch(row.get(name, "")) for name in usual)
        return any(map(BLANK.search, (well.unit, *row.values()))) or bool(lacking and well in flat)

    return list(filter(is_blank, plate))


def _inferred(plate: Sequence[Well], flat: set[Well], rise: float) -> list[Well]:
    """The lowest flat wells, unless they are level with the cultures' start, as dead ones are."""
    lowest = min((well.level[0] for well in flat), default=0)
    wells = [well for well in plate if well in flat and well.level[0] < lowest + FLAT * rise]
    if len(wells) < 2:
        return []
    blank = _level(wells, rise)
    start = np.median([well.level[0] for well in plate if well.rises] or [-np.inf])
    return wells if start > blank.level + blank.sd else []


def _most_alike(well: Well, blanks: list[Well], design: Design) -> list[Well]:
    """Each medium has its own background, so blanks that share the well's labels come first."""
    own = design.rows.get(well.unit, {}).items()
    shared = np.array([len(own & design.rows.get(each.unit, {}).items()) for each in blanks])
    least = np.sort(shared)[-2:][0]  # Two, if there are, to show how blanks vary.
    return [each for each, labels in zip(blanks, shared, strict=True) if labels >= least]


def _level(blanks: list[Well], rise: float) -> Blank:
    """The spread is that of one more well."""
    levels = np.array([each.early_level for each in blanks])
    spread = levels.std(ddof=1) * np.sqrt(1 + 1 / len(levels)) if len(levels) > 1 else 0
    return Blank(float(np.median(levels)), max(spread, 0.002 * rise))
