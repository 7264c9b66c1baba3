"""What kind of quantity each column is, and so which values its forecast can take.

A kind is inferred from the column's past, and from its name where the values leave it open. One
projection, `Support.project`, then holds quantiles, means and sample paths to it.
"""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import compress
from typing import NamedTuple

import numpy as np

from tvnn.errors import InputError, quote_some
from tvnn.messages import option
from tvnn.schemas.common import Notice
from tvnn.schemas.forecast import Kind
from tvnn.series.arrays import Flags, Floats

ROWS = 1024
"""A kind is judged on this many of the newest rows."""
CEILINGS = {"binary": 1, "fraction": 1, "percent": 100}
TOUCHES = 5
"""Values pile up at a ceiling if they reach it this often, and never pass it."""
SUM_TOLERANCE = 0.01
"""Rounded shares may miss their sum by this part of it."""
BINARY_P, TOTAL_P = 0.01, 0.05
"""The values alone make a count binary, or a running total, if a Poisson count would look so with
less than this probability."""
MIN_RISES = 12
"""A total must also have risen this often, which the first rows of an outbreak have not."""

NAMES: dict[Kind, str] = {
    "signed": r"[°º] ?[cf]|\b(temp(erature)?|celsius|fahrenheit|deg ?[cf]|dew ?point|log\d*(fc)?|ln"
    r"|z ?score|change|delta|diff(erence)?|anomaly|excess|residual|balance)\b",
    "amount": r"\b(of (baseline|control|predicted|normal)|relative to|kelvin)\b|\(k\)",
    "total": r"\b(cum(ul\w*|sum)?|accumulated|running total|to date)\b",
    "percent": r"%|\b(percent(age)?|pct|s[ap]o2|saturation)\b",
    "fraction": r"\b(frac(tion)?|prop(ortion)?|prob(ability)?|share|prevalence|positivity)\b",
    "binary": r"\b(is|has|flag|presen(t|ce)|absent|detected)\b",
}
"""Words in a column's name or unit. The first that matches counts."""
MEANINGS: dict[Kind, str] = {
    "binary": "0 or 1",
    "fraction": "a fraction, at most 1",
    "percent": "a percentage, at most 100",
    "share": "shares of one whole",
    "total": "a running total, which never falls",
}


class Support(NamedTuple):
    """The values that each column of one series can take."""

    kinds: dict[str, Kind]
    low: Floats
    high: Floats
    inferred: Flags

    def select(self, places: Sequence[int]) -> "Support":
        kinds, places = [*self.kinds.items()], [*places]
        return Support(
            dict(kinds[at] for at in places),
            self.low[places],
            self.high[places],
            self.inferred[places],
        )

    def where(self, *kinds: Kind) -> Flags:
        return np.array([kind in kinds for kind in self.kinds.values()])

    def project(self, values: Floats, summed: Floats | None = None) -> Floats:
        """The nearest possible values to [..., steps, columns].

        Shares are scaled so that those in `summed`, if it is given, add up to their whole.
        """
        kinds = {*self.kinds.values()}
        if "share" in kinds and summed is not None:
            shares, values = self.where("share"), np.maximum(values, self.low)
            total = np.maximum(summed[..., shares], 0).sum(axis=-1, keepdims=True)
            empty = total == 0  # Then they are all given the same.
            scaled = (values + empty) * self.high[shares][0] / (total + empty * shares.sum())
            values = np.where(shares, scaled, values)
        if "total" in kinds:
            values = np.where(self.where("total"), np.maximum.accumulate(values, axis=-2), values)
        return np.minimum(np.maximum(values, self.low), self.high)

    def rounded(self, values: Floats) -> Floats:
        """A binary column's values as 0 or 1. Its mean, a chance, stays between."""
        if "binary" not in self.kinds.values():
            return values
        return np.where(self.where("binary"), np.rint(values), values)

    def notices(self, changed: Flags) -> list[Notice]:
        """Of the inferred kinds that `changed` a forecast."""
        return [
            Notice(
                code="kind_inferred",
                message=f"Took {names} for {meaning}. If that is wrong, name its kind with "
                + option("kinds")
                + ".",
            )
            for kind, meaning in MEANINGS.items()
            if (
                names := quote_some(
                    compress(self.kinds, self.where(kind) & changed & self.inferred)
                )
            )
        ]


def check(columns: Sequence[str], given: Mapping[str, Kind]) -> None:
    if given and (unknown := given.keys() - {*columns}):
        raise InputError(
            option("kinds") + f" names {quote_some(sorted(unknown))}. Choose from "
            f"{quote_some(columns, 10)}.",
            code="missing_columns",
        )


def declared_signed(columns: Sequence[str], given: Mapping[str, Kind]) -> Flags:
    """The columns that can cross zero, whether or not they have yet."""
    return np.array([(given.get(name) or _named_kind(name)) == "signed" for name in columns])


def support_of(
    columns: Sequence[str], past: Floats, floored: Flags, given: Mapping[str, Kind]
) -> Support:
    """`past` is [rows, columns]. `floored` columns are those that the model keeps above zero: it
    has taken any negative cell of theirs for an error."""
    past = np.ascontiguousarray(past[-ROWS:].T)
    if (negative := np.fmin.reduce(past, axis=1) < 0).any():
        past = np.where(floored[:, None] & (past < 0), np.nan, past)
    highest = np.fmax.reduce(past, axis=1)
    integral: Flags = np.logical_not((np.abs(past - np.rint(past)) > 0).any(axis=1))
    never_falls: Flags = np.logical_not((past[:, 1:] < past[:, :-1]).any(axis=1))
    signed, whole = negative & ~floored, _whole(past)
    kinds: dict[str, Kind] = {}
    low, high = np.zeros(len(columns)), np.full(len(columns), np.inf)
    for at, name in enumerate(columns):
        named = _named_kind(name)
        kinds[name] = kind = given.get(name) or (
            "signed"
            if signed[at] or named == "signed"
            else _bounded_kind(past[at], named, highest[at], integral[at], never_falls[at], whole)
            or ("count" if integral[at] else "amount" if floored[at] else "signed")
        )
        if kind == "signed":
            low[at] = -np.inf
        elif kind == "total":
            low[at] = np.append(0, past[at, past[at] == past[at]])[-1]
        elif kind in CEILINGS:
            high[at] = CEILINGS[kind]
    support = Support(kinds, low, high, np.array([name not in given for name in columns]))
    if "share" in kinds.values():
        shares = support.where("share")
        high[shares] = 100 if (highest[shares] > 1).any() else 1
        if shares.sum() == 1:  # The rest of the whole is not in the table.
            kinds[columns[int(shares.argmax())]] = "percent" if high[shares] > 1 else "fraction"
    return support


def _bounded_kind(
    values: Floats, named: Kind | None, highest: float, integral: bool, rising: bool, whole: bool
) -> Kind | None:
    """The kind of a column with no negative value, if it has more of a limit than that."""
    if named == "total":
        falls, rises = (np.count_nonzero(sign * np.diff(values) > 0) for sign in (-1, 1))
        return "total" if falls <= rises / 10 else None  # Totals are corrected now and then.
    if integral and rising and _is_running_total(values[values == values]):
        return "total"
    if integral and highest <= 1 and (named == "binary" or _is_binary(values[values == values])):
        return "binary"
    if whole:
        return "share"
    if highest <= 1 and (named == "fraction" or (not integral and _piles_up(values, highest, 1))):
        return "fraction"
    if highest <= 100 and (named in ("percent", "fraction") or _piles_up(values, highest, 100)):
        return "percent"
    return None


def _is_binary(values: Floats) -> bool:
    """Whether a Poisson count with these zeros would have shown a 2."""
    zeros = np.count_nonzero(values == 0) / max(1, len(values))
    return bool(0 < zeros < 1 and (zeros * (1 - np.log(zeros))) ** len(values) < BINARY_P)


def _is_running_total(values: Floats) -> bool:
    """Whether Poisson noise on a count that rose so gently would have shown a fall."""
    rises = np.diff(values)
    if np.count_nonzero(rises) < MIN_RISES or rises.min() < 0:
        return False
    scores = (rises + 0.5) / np.sqrt(values[1:] + values[:-1] + 1e-9)
    # The logistic approximation to the normal distribution function.
    return bool(-np.log1p(np.exp(-1.702 * scores)).sum() < np.log(TOTAL_P))


def _piles_up(values: Floats, highest: float, ceiling: float) -> bool:
    if highest != ceiling:
        return False
    return bool(TOUCHES <= np.count_nonzero(values == ceiling) < np.count_nonzero(values == values))


def _whole(past: Floats) -> bool:
    """Whether the columns sum to 1, or to 100, in every complete row, and more nearly so than
    they would by chance."""
    sums = past.sum(axis=0)
    complete = sums == sums
    sums = sums[complete]
    if len(past) < 2 or len(sums) < TOUCHES:
        return False
    miss = np.abs(sums - (1 if sums[0] < 10 else 100)).max()
    return bool(
        miss < SUM_TOLERANCE * sums[0] and miss < np.ptp(past[:, complete], axis=1).max() / 4
    )


@lru_cache(maxsize=1024)
def _named_kind(name: str) -> Kind | None:
    words = re.sub(r"_|(?<=[a-z]{2})(?=[A-Z])", " ", name).casefold()
    return next((kind for kind, pattern in NAMES.items() if re.search(pattern, words)), None)
