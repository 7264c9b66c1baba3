"""An experiment's design: the group of each well or subject, and the groups to compare."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np
from scipy.stats import false_discovery_control

from tvnn.errors import InputError, TooLargeError, quote, quote_some
from tvnn.messages import count, option
from tvnn.schemas.common import Notice
from tvnn.schemas.experiment import GROUP, DesignRows, Grouping, cell_text
from tvnn.series.arrays import Floats
from tvnn.series.frame import Frame
from tvnn.tables.layout.replicates import REPLICATE_COLUMN
from tvnn.tables.plates import is_plate, well_name

REPLICATE_SUFFIX = re.compile(
    r"[ _.#-]*(?:rep(?:licate)?[ _.]?)?\(?\d+\)?$|[ _.-](?:r\d+|[a-h])$", re.I
)
CONTROL = re.compile(
    r"wt|wild[ _-]?type|control|ctrl|vehicle|dmso|mock|untreated|sham|nc|chow", re.I
)
MOST_NAMED = 12
MOST_GROUPS = 400
MOST_COMPARISONS = 500_000

Row = dict[str, str]
Levels = tuple[str, ...]


@dataclass
class Design:
    """A unit is what one row of the design describes: a column (a well) or a series (a subject)."""

    columns_are_units: bool
    rows: dict[str, Row] = field(default_factory=dict)  # By each unit's name in the data.
    by: Levels = ()
    control: str | None = None
    notices: list[Notice] = field(default_factory=list)

    def unit(self, frame: Frame, column: str) -> str:
        return column if self.columns_are_units else frame.id or ""

    def levels(self, unit: str) -> Levels | None:
        """None for a unit that is in no group."""
        levels = tuple(self.rows.get(unit, {}).get(name, "") for name in self.by)
        return levels if any(levels) else None

    def groups(self) -> dict[Levels, list[str]]:
        """Each one's units, in the design's order."""
        groups: dict[Levels, list[str]] = {}
        for unit in self.rows:
            if levels := self.levels(unit):
                groups.setdefault(levels, []).append(unit)
        return groups

    def pairs(self, groups: Iterable[Levels], tests: int) -> list[tuple[Levels, Levels]]:
        """Groups that differ in one factor, a control first. If one was named, only its pairs."""
        groups, pairs = list(groups), []
        names = dict.fromkeys(level for levels in groups for level in levels)
        if groups and self.control not in (None, *names):
            raise InputError(
                option("control", self.control) + f" is none of {quote_some(names, MOST_NAMED)}."
            )
        if len(groups) > MOST_GROUPS:
            raise TooLargeError(f"There are {len(groups):,} groups, and the most is {MOST_GROUPS}.")
        for first, second in combinations(groups, 2):
            differing = [each for each in zip(first, second, strict=True) if each[0] != each[1]]
            if len(differing) == 1 and self.control in (None, *differing[0]):
                one, other = (
                    level == self.control if self.control else bool(CONTROL.fullmatch(level))
                    for level in differing[0]
                )
                pairs.append((second, first) if other > one else (first, second))
        # Factors that are nested, as strains are in species, never differ alone.
        pairs = pairs or list(combinations(groups, 2))
        if len(pairs) * tests > MOST_COMPARISONS:
            raise TooLargeError(
                f"That is {len(pairs) * tests:,} tests, and the most is {MOST_COMPARISONS:,}. "
                "Name a level to compare the others with, as " + option("control") + "."
            )
        return pairs


def group_name(levels: Levels) -> str:
    return " / ".join(filter(None, levels))


def match_design(frames: Sequence[Frame], asked: Grouping) -> Design:
    """Finds the design's names among the columns or the ids, whichever has more of them."""
    columns = list(dict.fromkeys(name for frame in frames for name in frame.columns))
    ids = [frame.id for frame in frames if frame.id is not None]
    if asked.design is None:
        design = Design(columns_are_units=len(ids) < 2 or is_plate(columns))
        if asked.by:
            design.rows = _groups_in_names(columns if design.columns_are_units else ids)
    else:
        design = _matched(_rows(asked.design), columns, ids)
    factors = list(dict.fromkeys(name for row in design.rows.values() for name in row))
    described = [name for name in factors if not REPLICATE_COLUMN.fullmatch(name)]
    design.by = tuple(_factor(name, factors) for name in asked.by or ())
    design.control = asked.control
    if not design.by and len(described) == 1:
        design.by = (described[0],)
    elif not design.by and (described or asked.control):
        message = "To compare groups, pass " + option("by")
        message += f" with any of {quote_some(described or [GROUP], MOST_NAMED)}."
        design.notices.append(Notice(code="no_groups", message=message))
    return design


def name_key(name: str) -> str:
    """A1 is a01, and letter case never matters."""
    return well_name(name) or name.strip().casefold()


def _rows(records: DesignRows) -> dict[str, Row]:
    rows: dict[str, Row] = {}
    first = next(iter(records[0]), "")
    for record in records:
        row = {name: cell_text(cell) for name, cell in record.items()}
        if (name := row.pop(first, "")) and rows.setdefault(name, row) != row:
            raise InputError(
                f"The design has two different rows for {quote(name)}. Its first column, "
                f"{quote(first)}, must name each well, sample or id once.",
                code="invalid_design",
            )
    return rows


def _matched(rows: dict[str, Row], columns: list[str], ids: list[str]) -> Design:
    keys = {name_key(name): name for name in rows}

    def match(names: list[str]) -> dict[str, str]:
        """An id that was made from several columns is matched by any of them."""
        parts = ((name, name_key(part)) for name in names for part in (*name.split(" / "), name))
        return {name: keys[key] for name, key in parts if key in keys}

    by_column, by_id = match(columns), match(ids)
    found, names = (by_column, columns) if len(by_column) > len(by_id) else (by_id, ids)
    if not found:
        raise InputError(
            f"The design's first column names {quote_some(rows)}, but the data has none of them. "
            f"It has {quote_some([*ids[:5], *columns], MOST_NAMED)}.",
            code="invalid_design",
        )
    used = {name: unit for unit, name in found.items()}
    place = {name: at for at, name in enumerate(rows)}
    units = sorted(found, key=lambda unit: place[found[unit]])
    design = Design(names is columns, {unit: rows[found[unit]] for unit in units})
    plate = is_plate(names)
    if lacking := [n for n in names if n not in found and (well_name(n) or not plate)]:
        message = f"The design lacks {count(len(lacking), 'name')} of the data, which no group has"
        message += f": {quote_some(lacking, MOST_NAMED)}."
        design.notices.append(Notice(code="not_in_design", message=message))
    if unknown := [name for name in rows if name not in used]:
        message = f"The data lacks {count(len(unknown), 'name')} of the design"
        message += f": {quote_some(unknown, MOST_NAMED)}."
        design.notices.append(Notice(code="not_in_data", message=message))
    return design


def _groups_in_names(names: list[str]) -> dict[str, Row]:
    """WT_1, WT_2, KO_1 and KO_2 are two groups. Names with no replicates are a group each.

    Beside K12.1 and K12.2, as pandas numbers a repeated header, K12 keeps its 12.
    """
    stems = [REPLICATE_SUFFIX.sub("", name) or name for name in names]
    known = set(stems)
    stems = [name if name in known else stem for name, stem in zip(names, stems, strict=True)]
    groups = stems if 1 < len(set(stems)) < len(names) else names
    return {name: {GROUP: group} for name, group in zip(names, groups, strict=True)}


def _factor(wanted: str, factors: list[str]) -> str:
    for name in (wanted, *factors):
        if name in factors and name.casefold() == wanted.casefold():
            return name
    raise InputError(
        option("by") + f" names {quote(wanted)}, but the groups can be made from "
        f"{quote_some(factors, MOST_NAMED)}. " + option("design") + " gives a table of others.",
        code="invalid_design",
    )


def q_values(p: Floats) -> Floats:
    """Benjamini and Hochberg's, over the p-values that are not NaN."""
    q, tested = np.full(p.shape, np.nan), p == p
    q[tested] = false_discovery_control(p[tested].clip(0, 1)) if tested.any() else []
    return q
